"""Plausible tables to hide a database among, and Chinese questions about some of them. A model wrote both."""

import random
import sqlite3

DOMAINS = """hr: employee department salary job_title leave_request payslip candidate interview training_course review
sales: customer order order_line invoice quote discount sales_target territory contract payment
stock: warehouse product supplier purchase_order shipment stock_level bin brand return_note batch
clinic: patient physician appointment prescription ward surgery lab_test allergy insurance_claim nurse
school: pupil lecturer classroom exam grade enrolment scholarship campus timetable textbook
bank: account branch loan card transfer deposit mortgage exchange_rate fraud_alert statement
travel: hotel room booking guest tour ticket passenger route vehicle driver
sport: team player match league coach season injury referee trophy venue
media: film actor director album song artist playlist podcast subscription award
support: ticket agent complaint article survey escalation call chat_session rating queue
web: user session page_view click campaign advert device experiment referral newsletter
estate: property tenant lease landlord inspection repair building city mortgage_offer viewing
farm: field crop harvest animal tractor fertiliser weather_reading orchard greenhouse pest
library: book author borrower loan_record publisher shelf fine reservation genre edition"""
PREFIXES = ["", "{d}_", "stg_{d}_", "dim_", "fct_{d}_", "legacy_", "{d}_archive_", "rpt_{d}_"]
TEXTS = """name title status type category description country city region code first_name last_name gender address
language color level source location notes nationality"""
NUMBERS = "amount price cost quantity age year score rank weight height capacity duration population budget total"
DATES = "created_at updated_at start_date end_date due_date"
WORDS = """active closed pending North South London Paris France USA China Japan Smith Chen Garcia Maria John red blue
standard premium basic English Spanish male female retail online alpha delta river stone maple harbor summit"""

CHINESE = {
    "每个部门有多少员工？": "employee department",
    "谁的工资最高？": "salary",
    "有多少请假申请还没有批准？": "leave_request",
    "参加面试的候选人有几个？": "candidate interview",
    "哪些发票的金额最大？": "invoice",
    "每个客户下了多少订单？": "customer order",
    "即将到期的合同有哪些？": "contract",
    "每个仓库的容量是多少？": "warehouse",
    "供应商来自哪些国家？": "supplier",
    "哪个品牌的产品最多？": "brand product",
    "病人的平均年龄是多少？": "patient",
    "医生开了多少处方？": "physician prescription",
    "做了多少台手术？": "surgery",
    "考试的平均分是多少？": "exam",
    "奖学金总额是多少？": "scholarship",
    "最大的教室能坐多少人？": "classroom",
    "每个分行发放了多少贷款？": "branch loan",
    "最新的汇率是多少？": "exchange_rate",
    "哪家酒店的房间最多？": "hotel room",
    "司机开的是什么车辆？": "driver vehicle",
    "每支球队有多少球员？": "team player",
    "哪位教练赢的奖杯最多？": "coach trophy",
    "哪位导演拍的电影最多？": "director film",
    "每张专辑有几首歌？": "album song",
    "一共收到多少投诉？": "complaint",
    "哪个广告的点击最多？": "advert click",
    "租约快到期的租户有谁？": "lease tenant",
    "哪种作物的收成最好？": "crop harvest",
    "每位作者写了几本书？": "author book",
    "出版社在哪些城市？": "publisher",
}


def pad(database: sqlite3.Connection, total: int, values_a_table: int) -> dict[str, str]:
    """Adds tables until there are `total`. Gives what each new table is about."""
    chance, words = random.Random(5), WORDS.split()
    taken = {name.lower() for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    about: dict[str, str] = {}
    for edition in range(total):
        for line in DOMAINS.splitlines():
            domain, entities = line.split(": ")
            siblings: list[tuple[str, str]] = []
            for entity in entities.split():
                suffix = f"_v{edition // len(PREFIXES)}" if edition >= len(PREFIXES) else ""
                name = PREFIXES[edition % len(PREFIXES)].format(d=domain) + entity + suffix
                if len(taken) == total:
                    return about
                if name in taken:
                    continue
                texts = [f"{entity}_name", *chance.sample(TEXTS.split(), 3)]
                numbers = chance.sample(NUMBERS.split(), chance.randint(1, 3))
                parents = chance.sample(siblings, min(len(siblings), chance.randint(1, 2)))
                columns = [f"{text} TEXT" for text in texts] + [f"{number} REAL" for number in numbers]
                columns += [f"{chance.choice(DATES.split())} DATE"]
                columns += [f'{kind}_id INTEGER REFERENCES "{table}" (id)' for kind, table in parents]
                database.execute(f'CREATE TABLE "{name}" (id INTEGER PRIMARY KEY, {", ".join(columns)})')
                rows = [
                    [
                        f"{chance.choice(words)} {chance.choice(words)} {row}",
                        *chance.choices(words[:8] if row else words, k=3),
                    ]
                    for row in range(values_a_table)
                ]
                database.executemany(f'INSERT INTO "{name}" ({", ".join(texts)}) VALUES (?, ?, ?, ?)', rows)
                taken.add(name)
                siblings.append((entity, name))
                about[name] = entity
    return about
