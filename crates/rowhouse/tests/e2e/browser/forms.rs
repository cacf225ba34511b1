//! Filling in a form, and taking files home.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::header::{CONTENT_DISPOSITION, COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, Redirect};
use axum::routing::{get, post};
use rowhouse_testkit::eventually;

use super::*;
use crate::screen::needs_desktop;

const CARD: &str =
    "<input aria-label=Card id=card><button onclick=\"parent.postMessage(card.value, '*')\">Pay</button>";
const THANKS: &str = "<title>Thanks</title><h1>Thank you</h1><a href=/receipt>Receipt</a>";
const RECEIPT: &str = "item,price\noolong,7\n";

/// How the order page reads before anything is done to it.
const SNAPSHOT: &str = r#"Tab t1: "Order" https://shop.example.com/
navigation:
  <e1 link "Our prices" /prices>
main:
  # Order tea
  Read all of <e2 link "the terms" https://pay.example.net/terms>.
  1. Choose
  if hot:
    wait
  table:
    | Tea | Price
    | Green | 4
  form:
    <e3 textbox "Name" = "Somebody" required>
    <e4 textbox "Password">
    <e5 combobox "Kind" = "Green" options: "Green" "Oolong">
    <e6 date "Day">
    <e7 textbox "Note">
    <e8 checkbox "Gift">
    <e9 button "Add a logo">
    <e10 button "Papers" = "No file chosen">
    frame "Payment":
      <e11 textbox "Card">
      <e12 button "Pay">
    <e13 button "Send">
    <e14 button "Later" disabled>"#;

fn shop(order: Arc<Mutex<String>>) -> Router {
    let take_order = async move |body: String| {
        *order.lock().unwrap() = body;
        ([(SET_COOKIE, "customer=ada")], Redirect::to("/thanks"))
    };
    let for_customers = async |headers: HeaderMap| match headers.contains_key(COOKIE) {
        true => (StatusCode::OK, "Green is 3 for you."),
        false => (StatusCode::FORBIDDEN, "Order first."),
    };
    Router::new()
        .route("/", get(Html(include_str!("order.html"))))
        .route("/orders", post(take_order))
        .route("/thanks", get(Html(THANKS)))
        .route("/receipt", get(([(CONTENT_DISPOSITION, "attachment; filename=receipt.csv")], RECEIPT)))
        .route("/prices.txt", get(for_customers))
}

#[tokio::test]
async fn an_agent_fills_in_a_form_sends_it_and_downloads_the_receipt() {
    let Some(world) = enter().filter(|_| needs_desktop()) else { return };
    let order = Arc::<Mutex<String>>::default();
    world.site("shop.example.com", shop(order.clone()));
    world.site("pay.example.net", Router::new().route("/card", get(Html(CARD))));
    let agent = Agent::on(world.stack().await).await;
    let (member, surfer) = (&agent.member, Surfer::new(&agent).await);
    allow(&agent, "shop.example.com").await;
    allow(&agent, "pay.example.net").await;
    member.sh("echo A leaf > logo.svg; echo First > a.txt; echo Second > b.txt").await;

    surfer.gets_to(open("shop.example.com"), "\"Pay\"").await;
    let page = surfer.does(only("snapshot"), "").await;
    let unnumbered = |page: &str| page.replace(|it: char| it.is_ascii_digit(), "");
    assert_eq!(unnumbered(&page), unnumbered(SNAPSHOT), "{page}");
    assert!(command_line(&agent).await.contains("--start-maximized"), "it is on the desktop");

    let fill =
        |field: &str, text: &str| json!({"action": "type", "ref": reference(&page, field), "text": text});
    let changed = surfer.does(fill("textbox \"Name", "Ada Ünal 取"), "= \"Ada Ünal 取\" required>").await;
    assert!(!changed.contains("Order tea"), "only what changed is told: {changed}");
    assert!(!surfer.does(fill("textbox \"Password", "sesame"), "••••••").await.contains("sesame"));
    surfer.fails(fill("combobox", "Coffee"), r#"no such option, but "Green", "Oolong""#).await;
    surfer.does(fill("combobox", "oolong"), "= \"Oolong\"").await;
    surfer.fails(fill("date", "31/01/2027"), "takes a value like 2027-01-31").await;
    surfer.does(fill("date", "2027-01-31"), "2027-01-31").await;
    surfer.does(fill("textbox \"Note", "Ring twice.\nMind the dog."), "Mind the dog.").await;
    surfer.does(on("click", "Gift"), "checked>").await;

    let upload = |to: &str, path: &str| json!({"action": "upload", "ref": to, "path": path});
    surfer.does(on("click", "Add a logo"), "Use `upload`").await;
    surfer.fails(upload("Add a logo", "missing.svg"), "does not exist").await;
    surfer.fails(upload("Add a logo", "a.txt\nb.txt"), "takes one file only").await;
    surfer.does(upload("Add a logo", "logo.svg"), "").await;
    surfer.does(upload("Papers", "a.txt\nb.txt"), "2 files").await;
    surfer.does(fill("textbox \"Card", "4242"), "4242").await;
    surfer.does(on("click", "Pay"), "").await;
    surfer.fails(on("click", "Later"), "is disabled").await;

    let send = reference(&page, "button \"Send");
    surfer.gets_to(on("click", &send), "# Thank you").await;
    let order = order.lock().unwrap().replace("\r\n", "\n");
    for field in [
        "name\"\n\nAda Ünal 取\n",
        "password\"\n\nsesame\n",
        "kind\"\n\no\n",
        "day\"\n\n2027-01-31\n",
        "note\"\n\nRing twice.\nMind the dog.\n",
        "gift\"\n\non\n",
        "filename=\"logo.svg\"\nContent-Type: image/svg+xml\n\nA leaf\n",
        "\n\nFirst\n",
        "\n\nSecond\n",
        "card\"\n\n4242\n",
    ] {
        assert!(order.contains(field), "no {field:?} in {order}");
    }
    surfer.fails(on("click", &send), "Take a `snapshot`").await;

    surfer.does(on("download", "Receipt"), "[Downloaded ~/Downloads/receipt.csv (20 bytes).]").await;
    surfer.does(on("download", "Receipt"), "~/Downloads/receipt (2).csv").await;
    let prices = json!({"action": "download", "url": "shop.example.com/prices.txt"});
    surfer.does(prices, "~/Downloads/prices.txt").await;
    let saved = member.sh("cd Downloads; ls -A | wc -l; cat receipt.csv prices.txt").await;
    assert_eq!(saved, format!("3\n{RECEIPT}Green is 3 for you."));
    let picture = &surfer.result(&only("screenshot")).await["attachments"][0];
    assert_eq!(picture["media_type"], "image/png", "{picture}");

    // The cookie is one that lasts for a session, and a stop kills Chromium.
    let is_written = "grep -rlas customer .rowhouse/browser --include=Cookies || true";
    eventually("the cookie is on disk", async || (!member.sh(is_written).await.is_empty()).then_some(()))
        .await;
    member.stop_box().await;
    surfer.fails(only("snapshot"), "not running").await;
    surfer.gets_to(open("shop.example.com/prices.txt"), "Green is 3 for you.").await;
    assert_eq!(surfer.does(only("tabs"), "[current]").await.lines().count(), 1);

    // Nothing but the pages went out, so a member in the default mode is asked about nothing else.
    let asked = async || member.get("/api/v1/approvals").await.ok()["items"].to_string();
    assert_eq!(asked().await, "[]");
    surfer.fails(open("other.example.com"), "[Network: ").await;
    assert!(asked().await.contains("other.example.com"));
}
