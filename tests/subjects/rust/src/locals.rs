//! Values that are kept across an await.

use crate::session::park;
use crate::stage::touch;
use std::sync::Arc;

#[allow(dead_code)]
enum Payment {
    Cash,
    Card { number: u64 },
    Voucher(String, u8),
}

#[allow(dead_code)]
#[derive(Clone, Copy)]
enum Size {
    Small,
    Large,
}

#[allow(dead_code)]
struct Order {
    sku: u32,
    note: String,
}

async fn values(sku: u32, customer: String) {
    let debt = -5i64;
    let price = 2.5f64;
    let is_paid = true;
    let letter = 'é';
    let title: &str = "tea \"green\"\n";
    let counts = vec![1u16, 2, 3];
    let middle = &counts[1..];
    let names = vec![String::from("a"), String::from("b")];
    let some = Some(7u8);
    let none: Option<String> = None;
    let niche = Some(String::from("gift"));
    let good: Result<u32, String> = Ok(1);
    let bad: Result<u32, String> = Err("sold out".into());
    let payments = [Payment::Cash, Payment::Card { number: 42 }, Payment::Voucher("x".into(), 3)];
    let size = Size::Large;
    let boxed = Box::new(11u32);
    let shared = Arc::new(Order { sku: 12, note: "fragile".into() });
    let shared_text: Arc<str> = Arc::from("label");
    let borrowed = &sku;
    let pair = (1u8, "two");
    touch(&(&debt, &price, &is_paid, &letter, &title, &middle, &some, &size, &borrowed, &pair));
    park().await; // @values
    touch(&(&customer, &debt, &price, &is_paid, &letter, &title, &middle, &names, &some, &none));
    touch(&(&niche, &good, &bad, &payments, &size, &boxed, &shared, &shared_text, &borrowed, &pair));
}

async fn shadows() {
    let total = String::from("first");
    let total = total.len() as u64 + 100;
    let plain = 3u32;
    park().await; // @shadows
    touch(&(&total, &plain));
}

#[inline(never)]
fn consume(text: String) {
    touch(&text);
}

async fn moves(argument: String, is_given: bool) {
    let kept = String::from("kept");
    let given = String::from("given");
    let maybe = String::from("maybe");
    touch(&(&argument, &kept, &given, &maybe));
    consume(argument);
    consume(given);
    if is_given {
        consume(maybe);
    }
    park().await; // @moves
    touch(&kept);
}

pub fn start() {
    tokio::spawn(values(1207, "Ada".into()));
    tokio::spawn(shadows());
    tokio::spawn(moves("argument".into(), true));
    tokio::spawn(moves("argument".into(), false));
}
