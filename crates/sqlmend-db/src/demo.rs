//! A generated shop with the traps of real data: money in cents, coded statuses, one-to-many joins and NULLs.

use std::io;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use jiff::ToSpan;
use jiff::civil::{Date, DateTime};
use rusqlite::{Connection, params};

/// Raise this when the schema or the data changes, so that a cached file is not used.
const EDITION: u32 = 1;
/// The shop's semantic file.
pub const SEMANTICS: &str = include_str!("demo.yaml");
const CUSTOMERS: i64 = 160;
const ORDERS: i64 = 1_400;
const DAYS: i64 = 760;

const REGIONS: [(&str, &str); 5] = [
    ("华北", "North China"),
    ("华东", "East China"),
    ("华南", "South China"),
    ("西南", "Southwest China"),
    ("海外", "Overseas"),
];
const PRODUCTS: [(&str, &str, i64); 12] = [
    ("龙井绿茶", "Tea", 8_800),
    ("普洱茶饼", "Tea", 15_900),
    ("Jasmine Pearls", "Tea", 6_450),
    ("Earl Grey", "Tea", 3_999),
    ("云南小粒咖啡", "Coffee", 7_200),
    ("Espresso Blend", "Coffee", 5_850),
    ("紫砂壶", "Teaware", 42_000),
    ("Glass Teapot", "Teaware", 12_999),
    ("Travel Mug", "Teaware", 4_500),
    ("桂花糕", "Snacks", 2_280),
    ("Almond Biscuits", "Snacks", 1_875),
    // Never sold, so that inner and outer joins differ.
    ("Gift Hamper", "Snacks", 29_900),
];
const CHINESE_NAMES: ([&str; 10], [&str; 12]) = (
    ["王", "李", "张", "刘", "陈", "杨", "黄", "赵", "周", "吴"],
    ["伟", "芳", "娜", "敏", "静", "强", "磊", "洋", "艳", "杰", "涛", "明"],
);
const ENGLISH_NAMES: ([&str; 8], [&str; 5]) =
    (["Ada", "Ben", "Cara", "Dev", "Elin", "Femi", "Gus", "Hana"], ["Marsh", "O'Neil", "Patel", "Reyes", "Stone"]);

fn written(moment: DateTime) -> String {
    moment.strftime("%Y-%m-%d %H:%M:%S").to_string()
}

fn add_customers(shop: &Connection, random: &mut Rng, opening: DateTime) -> rusqlite::Result<()> {
    let mut insert = shop.prepare("INSERT INTO customers VALUES (?, ?, ?, ?, ?, ?)")?;
    for id in 1..=CUSTOMERS {
        let overseas = id % 4 == 0;
        let (name, region) = if overseas {
            let number = (id / 4) as usize;
            (format!("{} {}", ENGLISH_NAMES.0[number % 8], ENGLISH_NAMES.1[number % 5]), 5)
        } else {
            let number = (id - id / 4 - 1) as usize;
            (format!("{}{}", CHINESE_NAMES.0[number % 10], CHINESE_NAMES.1[number / 10]), random.i64(1..=4))
        };
        let segment = ["Retail", "Retail", "Retail", "Wholesale", "Corporate"][random.usize(..5)];
        let phone = (random.u8(..10) > 1).then(|| format!("555-01{:02}", id % 100));
        let signed_up = opening.saturating_add((id * DAYS / (CUSTOMERS + 10) - 30).days()).date();
        insert.execute(params![
            id,
            name,
            (random.u8(..20) > 0).then_some(region),
            segment,
            phone,
            signed_up.to_string()
        ])?;
    }
    Ok(())
}

fn add_orders(shop: &Connection, random: &mut Rng, opening: DateTime) -> rusqlite::Result<()> {
    let closing = opening.saturating_add((DAYS * 86_400 - 1).seconds());
    let mut order = shop.prepare("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?)")?;
    let mut item = shop.prepare("INSERT INTO order_items VALUES (NULL, ?, ?, ?, ?)")?;
    let mut refund = shop.prepare("INSERT INTO refunds VALUES (NULL, ?, ?, ?, ?)")?;
    for id in 1..=ORDERS {
        let day = (id - 1) * DAYS / ORDERS;
        let ordered = opening.saturating_add((day * 86_400 + random.i64(28_800..82_800)).seconds());
        let mut total = 0;
        for _ in 0..random.u8(1..=4) {
            let product = random.usize(..PRODUCTS.len() - 1);
            let quantity = random.i64(1..=3);
            total += quantity * PRODUCTS[product].2;
            item.execute(params![id, product as i64 + 1, quantity, PRODUCTS[product].2])?;
        }
        let status = ["P", "P", "P", "P", "P", "P", "P", "P", "U", "C"][random.usize(..10)];
        let paid = (status == "P").then(|| ordered.saturating_add(random.i64(1..4_000).minutes()).min(closing));
        // Only customers who have signed up by then, and never the last few.
        let customer = random.i64(1..=(1 + day * CUSTOMERS / DAYS).min(CUSTOMERS - 8));
        order.execute(params![id, customer, status, total, written(ordered), paid.map(written)])?;
        for _ in 0..paid.map_or(0, |_| [2, 1, 1].get(random.usize(..30)).copied().unwrap_or(0)) {
            let reason = ["damaged", "late delivery", "质量问题", "不想要了"].get(random.usize(..5));
            let refunded = ordered.saturating_add(random.i64(3..20).days()).min(closing);
            refund.execute(params![id, total / random.i64(2..=5), reason, written(refunded)])?;
        }
    }
    Ok(())
}

fn generate(path: &Path, today: Date) -> rusqlite::Result<()> {
    let shop = Connection::open(path)?;
    shop.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF; BEGIN")?;
    shop.execute_batch(include_str!("demo.sql"))?;
    for (name, english) in REGIONS {
        shop.execute("INSERT INTO regions VALUES (NULL, ?, ?)", [name, english])?;
    }
    for product in PRODUCTS {
        shop.execute("INSERT INTO products VALUES (NULL, ?, ?, ?)", product)?;
    }
    let mut random = Rng::with_seed(7);
    let opening = DateTime::from(today).saturating_sub((DAYS - 1).days());
    add_customers(&shop, &mut random, opening)?;
    add_orders(&shop, &mut random, opening)?;
    shop.execute_batch("COMMIT")
}

/// The shop as of `today`, made in the folder unless it is there already.
pub fn shop(folder: &Path, today: Date) -> io::Result<PathBuf> {
    let path = folder.join(format!("shop-{EDITION}-{today}.sqlite"));
    if path.exists() {
        return Ok(path);
    }
    std::fs::create_dir_all(folder)?;
    // Shops of other days go once no running process can still need them.
    for entry in std::fs::read_dir(folder)?.flatten() {
        let age = entry.metadata().and_then(|found| found.modified()).ok().and_then(|modified| modified.elapsed().ok());
        if entry.file_name().to_string_lossy().starts_with("shop-") && age.is_some_and(|age| age.as_secs() > 7 * 86_400)
        {
            std::fs::remove_file(entry.path()).ok();
        }
    }
    // Made under another name first, so that a second process never opens half a shop.
    let draft = path.with_extension(format!("{}.draft", fastrand::u64(..)));
    generate(&draft, today).map_err(io::Error::other)?;
    std::fs::rename(&draft, &path).map(|()| path)
}
