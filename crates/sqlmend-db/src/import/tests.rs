//! Files as people save them, each against the clean one's answer.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use tempfile::TempDir;

use super::*;
use crate::connector::Connector;
use crate::{Limits, Location};

const CLEAN: &str =
    "day,region,code,amount\n2026-03-14,华东,007,1200.50\n2026-03-15,华北,012,-45\n2026-04-02,华东,100,0.10\n";
const ALL: &str = "SELECT * FROM sales";
const ROWS: &str =
    r#"[["2026-03-14","华东","007",1200.5],["2026-03-15","华北","012",-45.0],["2026-04-02","华东","100",0.1]]"#;

struct Desk {
    folder: TempDir,
    options: ImportOptions,
    told: Arc<Mutex<Vec<String>>>,
}

impl Desk {
    fn with(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let desk = Self { folder: TempDir::new().unwrap(), options: ImportOptions::default(), told: Arc::default() };
        desk.write(name, bytes);
        desk
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    fn connect(&self) -> Box<dyn Connector> {
        let told = Arc::clone(&self.told);
        let report = move |progress| {
            if let ImportProgress::Decided(text) = progress {
                told.lock().unwrap().push(text.english())
            }
        };
        let importing = Importing {
            options: self.options.clone(),
            folder: Some(self.folder.path().join(".cache")),
            timezone: jiff::tz::TimeZone::get("Asia/Tokyo").ok(),
            report: Some(Arc::new(report)),
        };
        crate::database::connector(&Location::parse(self.folder.path().to_str().unwrap()).unwrap().importing(importing))
            .unwrap()
    }

    /// The rows as JSON, or the error.
    async fn query(&self, sql: &str) -> String {
        let connector = self.connect();
        let limits = Limits { time: Duration::from_secs(60), rows: 100, bytes: 1 << 20 };
        let rows = async { connector.catalog().await.and(connector.fetch(sql, limits).await) }.await;
        rows.map_or_else(|error| error.message, |rows| serde_json::to_string(&rows.rows).unwrap())
    }

    fn told(&self) -> String {
        self.told.lock().unwrap().join("\n")
    }
}

#[tokio::test]
async fn untidy_text_gives_the_clean_answer_and_says_what_was_decided() {
    let utf16 =
        [0xfeff].into_iter().chain(CLEAN.replace(',', "\t").encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let edited = |from: &str, to: &str| CLEAN.replace(from, to).into_bytes();
    let cases: Vec<(Vec<u8>, &str)> = vec![
        (format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(), "codes"),
        (utf16, "UTF-16LE"),
        (encoding_rs::GBK.encode(CLEAN).0.into(), "GBK"),
        (CLEAN.replace(',', ";").replace("1200.50", "1.200,50").replace("0.10", "0,10").into(), "decimal comma"),
        (format!("sep=|\n{}", CLEAN.replace(',', "|")).into(), "bars"),
        (
            format!("Sales report\nExported:,2026-05-01\n\n{CLEAN}").into(),
            "title above the table (--header-row sets where it starts): rows 1, 2",
        ),
        (format!(",{}", CLEAN.replace('\n', ",\n,,,,,\n,")).into(), "2 of the columns"),
        (edited("day,region", " day , region "), "codes"),
        (CLEAN.replace("1200.50", "\"¥1,200.50\"").replace("-45", "(45)").into(), "decimal point"),
        (
            CLEAN
                .replace("2026-03-14", "14/03/2026")
                .replace("2026-03-15", "15 Mar 2026")
                .replace("2026-04-02", "2/4/26")
                .into(),
            "day first",
        ),
        (CLEAN.replace("2026-03-14", "46095").replace("2026-03-15", "2026年3月15日").into(), "read as dates"),
        (format!("{CLEAN}Total,,,1155.60\n\nSource: the ledger\n").into(), "remarks below the table: row 7"),
        (
            format!("{CLEAN},合 计：,,\"1,155.60\"\n").into(),
            "totals, so that nothing is counted twice (--total-rows keep keeps them): row 5",
        ),
        (edited("amount\n", "amount\n,,-,万元\n"), "row 2 is left out as units"),
        (edited("2026-03-15,华北,012,-45", "２０２６年３月１５日,华北,012,－４５"), "read as dates"),
        (format!("```csv\n{CLEAN}```\n").into(), "remarks below the table: row 6"),
        (format!("{CLEAN},,,1155.6\n").into(), "left out as totals"),
        (
            edited("2026-04-02", ",March total,,1155.5\nday,region,code,amount\n2026-04-02"),
            "repeats of the header: row 5",
        ),
    ];
    for (bytes, told) in cases {
        let desk = Desk::with("sales.csv", &bytes);
        assert_eq!(desk.query(ALL).await, ROWS, "{}", String::from_utf8_lossy(&bytes));
        assert_eq!(
            desk.query("SELECT day, region, SUM(amount) FROM sales WHERE code = '100'").await,
            r#"[["2026-04-02","华东",0.1]]"#
        );
        assert!(desk.told().contains(told), "{told} is not in {}", desk.told());
    }
}

#[tokio::test]
async fn kinds_and_names_come_out_right() {
    for (text, sql, wanted) in [
        ("a,,A\n1,2,3\nx,y,z", "SELECT a, column_2, A_2 FROM sales", r#"[["1","2","3"],["x","y","z"]]"#),
        ("n,rate,ok\n1,12%,TRUE\nN/A,7.5%,false", ALL, "[[1,0.12,1],[null,0.075,0]]"),
        ("id,phone\n1234567890123456789,13800138000", ALL, r#"[["1234567890123456789","13800138000"]]"#),
        ("price\n$5\n€6", ALL, r#"[["$5"],["€6"]]"#),
        ("x,1.5\ny,2", "SELECT SUM(column_2) FROM sales", "[[3.5]]"),
        ("city,2025,2026\nOslo,1,2", "SELECT `2026` FROM sales", "[[2]]"),
        ("firm,sales\nBP,3\nTotal,5\nTotal Care,4\nEni,2", "SELECT SUM(sales) FROM sales", "[[14]]"),
        ("firm,sales\nTotal,5\nBP,3\nEni,2", "SELECT SUM(sales) FROM sales", "[[5]]"),
        (
            "n,m\n0.1,3\n0.2,3\n-0.3,3\n19.99,3",
            "SELECT SUM(n) FILTER (WHERE n < 1), SUM(n * m), AVG(n), SUM(m) FROM sales",
            "[[0.0,59.97,4.9975,12]]",
        ),
        ("n\n0.1\n0.2\n0.7", "SELECT SUM(n) OVER (ROWS 1 PRECEDING) FROM sales", "[[0.1],[0.3],[0.9]]"),
        (
            "at\n2026-03-01T23:00:00-02:00\n2026-03-02T00:00:00Z",
            ALL,
            r#"[["2026-03-02 01:00:00"],["2026-03-02 00:00:00"]]"#,
        ),
        ("a,b\n", "SELECT COUNT(a) FROM sales", "[[0]]"),
    ] {
        assert_eq!(Desk::with("sales.csv", text).query(sql).await, wanted, "{text}");
    }
}

#[tokio::test]
async fn a_late_row_can_change_a_column_or_settle_its_dates() {
    let text = format!("n,day,late\n{}0.5,13/04/2026,7\n", "1,03/04/2026,\n".repeat(6_000));
    assert_eq!(
        Desk::with("sales.csv", text).query("SELECT SUM(n), MIN(day), MAX(late) FROM sales").await,
        r#"[[6000.5,"2026-04-03",7]]"#
    );
}

#[tokio::test]
async fn what_is_ambiguous_names_the_option_that_settles_it() {
    type Case = (&'static str, &'static str, fn(&mut ImportOptions), &'static str);
    let cases: [Case; 3] = [
        (
            "paid\n03/04/2026",
            "column \"paid\" could be day first or month first, such as \"03/04/2026\" in row 2; give --date-order",
            |options| options.date_order = Some(DateOrder::Mdy),
            r#"[["2026-03-04"]]"#,
        ),
        ("a;b\nx;1.200", "--decimal", |options| options.decimal = Some(DecimalMark::Comma), r#"[["x",1200]]"#),
        (
            "a,b\nx,1\nTotal,9",
            "row 3 is called a total",
            |options| options.total_rows = Some(TotalRows::Drop),
            r#"[["x",1]]"#,
        ),
    ];
    for (text, told, settle, wanted) in cases {
        let mut desk = Desk::with("sales.csv", text);
        assert!(desk.query(ALL).await.contains(told), "{}", desk.query(ALL).await);
        settle(&mut desk.options);
        assert_eq!(desk.query(ALL).await, wanted);
    }
}

#[tokio::test]
async fn a_bad_file_is_refused_with_its_cause() {
    for (name, bytes, cause) in [
        ("a.csv", "a,b\n1,2\n3,\"x\n4,5\n".into(), "a quote in row 3 is never closed"),
        ("a.csv", "a,b\n1,2\n3,4\n5,1,200\n".into(), "row 4 has 3 cells"),
        ("a.csv", "a,".repeat(2_001), "more than 2000 columns"),
        ("a.csv", format!("a\n\"{}", "x".repeat(17 << 20)), "longer than 16 MB"),
        ("a.csv", "PK\u{3}\u{4}\0\0".into(), "not text"),
        ("a.jsonl", "{\"a\": 1}\n[2]".into(), "row 2 is not a JSON object"),
        ("a.xlsx", "PK nothing".into(), "a.xlsx is damaged"),
        ("a.parquet", "PAR1 nothing PAR1".into(), "a.parquet is damaged"),
        ("a.pdf", String::new(), "holds no CSV"),
    ] {
        let message = Desk::with(name, bytes).query(ALL).await;
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn a_workbook_has_a_table_for_each_sheet_and_its_merged_cells_are_filled() {
    let mut book = Workbook::new();
    let plain = Format::new();
    let sheet = book.add_worksheet().set_name("sales").unwrap();
    for (top, left, bottom, right, text) in [
        (0, 1, 0, 4, "Report"),
        (2, 1, 3, 1, "region"),
        (2, 2, 3, 2, "day"),
        (2, 3, 2, 4, "Fee"),
        (4, 1, 5, 1, "East"),
        (4, 4, 5, 4, ""),
    ] {
        sheet.merge_range(top, left, bottom, right, text, &plain).unwrap();
    }
    sheet
        .write_row(3, 3, ["net", "freight"])
        .unwrap()
        .write_row(4, 3, [0.1 + 0.2, 8.0])
        .unwrap()
        .write(5, 3, 1.234)
        .unwrap();
    sheet
        .write_with_format(4, 2, ExcelDateTime::from_ymd(2026, 3, 14).unwrap(), &Format::new().set_num_format("d/m/yy"))
        .unwrap();
    sheet.write(6, 1, "合计").unwrap().write_row(6, 3, [1.534, 8.0]).unwrap();
    book.add_worksheet();
    book.add_worksheet().set_name("其他").unwrap().write_column(0, 0, ["a", "b"]).unwrap();
    let desk = Desk::with("book.xlsx", book.save_to_buffer().unwrap());
    assert_eq!(
        desk.query("SELECT region, day, `Fee net`, `Fee freight`, a FROM sales, 其他").await,
        r#"[["East","2026-03-14",0.3,8,"b"],["East",null,1.234,null,"b"]]"#
    );
}

#[tokio::test]
async fn the_other_formats_agree() {
    let lines = r#"{"day": "2026-03-14", "region": "华东", "code": "007", "amount": 1200.50}
        {"amount": -45, "day": "2026-03-15", "region": "华北", "code": "012"}

        {"day": "2026-04-02", "region": "华东", "code": 100, "amount": 1e-1}"#;
    for (name, bytes) in [
        ("sales.jsonl", lines.as_bytes()),
        ("sales.parquet", include_bytes!("samples/sales.parquet")),
        ("sales.ods", include_bytes!("samples/sales.ods")),
        ("sales.xls", include_bytes!("samples/sales.xls")),
    ] {
        assert_eq!(Desk::with(name, bytes).query(ALL).await, ROWS, "{name}");
    }
    let merged = Desk::with("sales.ods", include_bytes!("samples/sales.ods")).query("SELECT * FROM merged").await;
    assert_eq!(merged, r#"[["East",1],["East",2]]"#);
}

#[tokio::test]
async fn files_are_imported_once_and_again_when_they_change() {
    let desk = Desk::with("sales.csv", "code\n01\n");
    let connector = desk.connect();
    let limits = Limits { time: Duration::from_secs(60), rows: 9, bytes: 999 };
    let version = connector.schema_version().await;
    connector.catalog().await.unwrap();
    desk.query(ALL).await;
    assert_eq!((desk.told().lines().count(), &connector.schema_version().await), (1, &version));
    desk.write("sales.csv", "code\n01\n02\n");
    assert_ne!(connector.schema_version().await, version);
    connector.catalog().await.unwrap();
    assert_eq!(connector.fetch(ALL, limits).await.unwrap().rows.len(), 2);
}
