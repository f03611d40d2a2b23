//! Seeded generators of benchmark inputs.

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tabled::Tabled;

const WORDS: [&str; 16] = [
    "printer", "offline", "after", "the", "update", "cannot", "log", "in", "invoice", "missing",
    "slow", "search", "when", "export", "fails", "again",
];
const NON_ASCII_WORDS: [&str; 8] = [
    "東京",
    "の天気",
    "は晴れ、",
    "Привет",
    "größer",
    "مرحبا",
    "🙂",
    "（確認）",
];

fn generate_phrase(rng: &mut Rng, vocabulary: &[&str], word_count: usize) -> String {
    (0..word_count)
        .map(|_| vocabulary[rng.usize(..vocabulary.len())])
        .collect::<Vec<_>>()
        .join(" ")
}

#[derive(Clone, Serialize, Deserialize, Tabled)]
pub struct Ticket {
    pub id: u64,
    pub subject: String,
    pub owner: String,
    pub state: String,
    pub priority: f64,
    pub replies: u32,
    pub urgent: bool,
}

pub fn generate_ticket(index: usize) -> Ticket {
    let mut rng = Rng::with_seed(index as u64);
    let word_count = rng.usize(2..6);
    Ticket {
        id: 100_000 + index as u64,
        subject: generate_phrase(&mut rng, &WORDS, word_count),
        owner: format!("{}{}@example.com", WORDS[rng.usize(..16)], rng.u16(..1000)),
        state: ["open", "closed", "waiting"][rng.usize(..3)].to_owned(),
        priority: f64::from(rng.u16(..1000)) / 1000.0,
        replies: rng.u32(..200),
        urgent: rng.bool(),
    }
}

pub fn generate_tickets(row_count: usize) -> Vec<Ticket> {
    (0..row_count).map(generate_ticket).collect()
}

/// A flat row whose strings miss the fast path: underscores, dates and dotted numbers.
#[derive(Serialize)]
pub struct User {
    id: usize,
    name: String,
    email: String,
    role: &'static str,
    created_at: String,
    last_address: Option<String>,
    score: f32,
    active: bool,
}

pub fn generate_users(row_count: usize) -> Vec<User> {
    let rng = &mut Rng::with_seed(5);
    (0..row_count).map(|id| generate_user(id, rng)).collect()
}

fn generate_user(id: usize, rng: &mut Rng) -> User {
    User {
        id,
        name: generate_phrase(rng, &WORDS, 2),
        email: format!(
            "{}_{}@mail.example.org",
            WORDS[rng.usize(..16)],
            rng.u16(..)
        ),
        role: ["admin", "read_only", "member"][rng.usize(..3)],
        created_at: format!(
            "2026-{:02}-{}T{}:00:00Z",
            rng.u8(1..13),
            rng.u8(10..29),
            rng.u8(10..24)
        ),
        last_address: rng.bool().then(|| format!("192.0.2.{}", rng.u8(..))),
        score: f32::from(rng.u16(..1000)) / 10.0,
        active: rng.bool(),
    }
}

#[derive(Serialize)]
pub struct Article {
    id: usize,
    title: String,
    body: String,
}

/// Generates articles whose bodies have `line_count` lines.
pub fn generate_articles(row_count: usize, line_count: usize) -> Vec<Article> {
    let rng = &mut Rng::with_seed(1);
    let article = |id| {
        let body: Vec<String> = (0..line_count)
            .map(|_| generate_phrase(rng, &WORDS, 14) + ".")
            .collect();
        Article {
            id,
            title: generate_phrase(rng, &WORDS, 5),
            body: body.join("\n"),
        }
    };
    (0..row_count).map(article).collect()
}

pub fn generate_non_ascii_articles(row_count: usize) -> Vec<Article> {
    let rng = &mut Rng::with_seed(2);
    (0..row_count)
        .map(|id| Article {
            id,
            title: generate_phrase(rng, &NON_ASCII_WORDS, 3),
            body: generate_phrase(rng, &NON_ASCII_WORDS, 12),
        })
        .collect()
}

#[derive(Serialize)]
pub struct Order {
    id: usize,
    customer: Customer,
    items: Vec<Item>,
    total: f64,
}

#[derive(Serialize)]
struct Customer {
    login: String,
    profile: String,
    country: &'static str,
}

#[derive(Serialize)]
struct Item {
    sku: String,
    name: String,
    quantity: u8,
    price: f64,
}

pub fn generate_orders(row_count: usize) -> Vec<Order> {
    let rng = &mut Rng::with_seed(3);
    (0..row_count).map(|id| generate_order(id, rng)).collect()
}

fn generate_order(id: usize, rng: &mut Rng) -> Order {
    let login = format!("{}{}", WORDS[rng.usize(..16)], rng.u16(..));
    let item_count = rng.usize(1..6);
    Order {
        id,
        customer: Customer {
            profile: format!("https://example.com/users/{login}"),
            login,
            country: "PT",
        },
        items: (0..item_count).map(|_| generate_item(rng)).collect(),
        total: generate_price(rng),
    }
}

fn generate_item(rng: &mut Rng) -> Item {
    Item {
        sku: format!("SKU-{}", rng.u16(..)),
        name: generate_phrase(rng, &WORDS, 2),
        quantity: rng.u8(1..9),
        price: generate_price(rng),
    }
}

fn generate_price(rng: &mut Rng) -> f64 {
    f64::from(rng.u16(..)) / 100.0
}

pub fn generate_wide_rows(row_count: usize, column_count: usize) -> Vec<Map<String, Value>> {
    let rng = &mut Rng::with_seed(4);
    let mut cell = |column: usize| match column % 2 {
        0 => Value::from(rng.u32(..100_000)),
        _ => Value::from(generate_phrase(rng, &WORDS, 2)),
    };
    (0..row_count)
        .map(|_| {
            (0..column_count)
                .map(|column| (format!("field_{column}"), cell(column)))
                .collect()
        })
        .collect()
}

/// A flat row of floats and accented text, which are both slow to format.
#[derive(Serialize)]
pub struct Station {
    id: usize,
    name: String,
    city: &'static str,
    latitude: f64,
    longitude: f64,
    rain: f32,
}

pub fn generate_stations(row_count: usize) -> Vec<Station> {
    const CITIES: [&str; 6] = [
        "São Paulo",
        "Zürich",
        "Kraków",
        "Málaga",
        "Orléans",
        "Tromsø",
    ];
    let rng = &mut Rng::with_seed(6);
    let station = |id| Station {
        id,
        name: format!(
            "{} {}",
            generate_phrase(rng, &CITIES, 1),
            generate_phrase(rng, &WORDS, 1)
        ),
        city: CITIES[rng.usize(..CITIES.len())],
        latitude: rng.f64() * 180.0 - 90.0,
        longitude: f64::from(rng.i32(-1_800_000..1_800_000)) / 10_000.0,
        rain: f32::from(rng.u16(..5000)) / 10.0,
    };
    (0..row_count).map(station).collect()
}

/// Generates one line of sentences that is `byte_count` bytes long.
pub fn generate_prose(byte_count: usize) -> String {
    let rng = &mut Rng::with_seed(7);
    let mut text = String::new();
    while text.len() < byte_count {
        text += &(generate_phrase(rng, &WORDS, 14) + ". ");
    }
    text.truncate(byte_count);
    text
}

/// Generates about `byte_count` bytes of test output, with timestamps, colours and a few failures.
pub fn generate_log(byte_count: usize) -> String {
    let rng = &mut Rng::with_seed(8);
    let mut text = String::new();
    while text.len() < byte_count {
        let second = text.len() / 4000;
        let hour = second / 3600 % 24;
        let minute = second / 60 % 60;
        let name = generate_phrase(rng, &WORDS, 5).replace(' ', "_");
        let status = match rng.u16(..2000) {
            0 => "\x1b[31mFAILED\x1b[0m\nerror: the printer is offline",
            _ => "\x1b[32mok\x1b[0m",
        };
        text += &format!(
            "2026-03-02T{hour:02}:{minute:02}:{:02}.{:06}Z test {name} ... {status}\n",
            second % 60,
            rng.u32(..1_000_000)
        );
    }
    text
}

/// The result of a tool that runs a command.
#[derive(Serialize)]
pub struct CommandResult<'a> {
    exit_code: i32,
    stdout: &'a str,
}

pub fn build_failed_command(stdout: &str) -> CommandResult<'_> {
    CommandResult {
        exit_code: 1,
        stdout,
    }
}

/// Five names and globs for `exclude`. They match few inputs, so the output size is unchanged.
pub const EXCLUDE_PATTERNS: [&str; 5] = ["password", "api_key", "*_token", "secret*", "user.ssn"];
