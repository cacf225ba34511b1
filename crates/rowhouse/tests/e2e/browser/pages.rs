//! Pages that get in the way, in a box with no desktop.

use axum::Router;
use axum::response::Html;
use axum::routing::get;
use rowhouse_testkit::eventually;

use super::*;

const AWKWARD: &str = r#"<!doctype html><meta charset=utf-8><title>Awkward</title>
<style>#menu a { display: none } #menu:hover a { display: inline }</style>
<div id=banner style="position: fixed; inset: 0; background: #fff8">Cookies? <button onclick="banner.remove()">Fine</button></div>
<p id=said></p>
<button onclick="said.append('Hello ' + prompt('Who?'))">Greet</button>
<button onclick="said.append(confirm('Sure?') ? ' Deleted' : ' Kept')">Delete</button>
<button onclick="window.open('/popup')">Sign in</button>
<button>Twin</button><button>Twin</button>
<div id=menu>Menu <a href=/long>Archive</a></div>
<div ondblclick="said.append(' Doubled')">Plain text</div>
<input aria-label=Search onkeydown="event.key == 'Enter' && fetch('/results').then(it => it.text()).then(it => said.append(it))">
<div contenteditable aria-label=Draft>Old <b>words</b></div>
<p id=half></p><div style="height: 3000px"></div>
<script>half.append('Cut ' + '😀'[0]); onscroll = () => scrollY > 2000 && (half.textContent = 'The end')</script>"#;

const POPUP: &str =
    "<title>Popup</title><button onclick=\"opener.said.append(' Signed in'); window.close()\">Allow</button>";

fn site() -> Router {
    let long: String =
        (0..600).map(|line| format!("<p>Line {line} of a page that goes on and on.</p>")).collect();
    Router::new()
        .route("/", get(Html(AWKWARD)))
        .route("/popup", get(Html(POPUP)))
        .route("/results", get(" Found three"))
        .route("/long", get(Html(long)))
}

#[tokio::test]
async fn dialogs_pop_ups_long_pages_and_crashes_do_not_stop_an_agent() {
    let Some(world) = enter() else { return };
    world.site("example.com", site());
    let agent = Agent::on(without(&world, &["openbox"]).start().await).await;
    let (member, surfer) = (&agent.member, Surfer::new(&agent).await);
    allow(&agent, "example.com").await;
    let with = |action: &str, text: &str| json!({"action": action, "text": text});

    surfer.fails(only("fly"), "Use one of: open,").await;
    surfer.fails(only("click"), "`click` needs `ref`.").await;
    surfer.gets_to(open("example.com"), "Cut \u{fffd}").await;
    assert!(command_line(&agent).await.contains("--headless"));
    surfer.fails(on("click", "Greet"), "is covered by a <div> with the text \"Cookies? Fine\"").await;
    surfer.does(on("click", "Fine"), "Lines that are gone: 2.").await;
    surfer.fails(on("click", "Twin"), "2 parts of the page").await;

    surfer.does(on("click", "Greet"), "the prompt \"Who?\"").await;
    surfer.fails(on("click", "Delete"), "`accept`").await;
    surfer.does(with("accept", "Ada"), "Hello Ada").await;
    surfer.does(on("click", "Delete"), "the question \"Sure?\"").await;
    surfer.does(only("dismiss"), "Kept").await;

    surfer.gets_to(on("click", "Sign in"), "button \"Allow\"").await;
    surfer.does(only("tabs"), "https://example.com/popup [current]").await;
    surfer.gets_to(on("click", "Allow"), "Signed in").await;
    surfer.does(on("double_click", "Plain text"), "Doubled").await;
    surfer
        .does(json!({"action": "type", "ref": "Draft", "text": "New"}), "textbox \"Draft\" = \"New\">")
        .await;
    surfer.does(json!({"action": "type", "ref": "Search", "text": "tea"}), "\"tea\"").await;
    surfer.gets_to(with("key", "Enter"), "Found three").await;
    surfer.gets_to(with("scroll", "bottom"), "The end").await;
    surfer.gets_to(on("hover", "Menu"), "link \"Archive\"").await;

    surfer.gets_to(on("click", "Archive"), "Line 0 of").await;
    let first = surfer.does(only("snapshot"), "offset=").await;
    let offset: u64 = first.rsplit_once("offset=").unwrap().1.trim_end_matches(".]").parse().unwrap();
    let rest = surfer.does(json!({"action": "snapshot", "offset": offset}), "Line 599 of").await;
    assert_eq!(first.matches("\nLine ").count() + rest.matches("\nLine ").count(), 600);
    assert_eq!(surfer.does(with("snapshot", "line 77 "), "Line 77 of").await.lines().count(), 2);

    // Another conversation gets a tab of its own, even after a look at this one.
    let other = Surfer::new(&agent).await;
    other.fails(with("key", "Enter"), "No page is open").await;
    other.does(only("snapshot"), "Tab t1: ").await;
    other.does(open("example.com/missing"), "status was 404").await;
    surfer.gets_to(only("back"), "Cookies?").await;
    other.does(only("close"), "Closed tab t3.\nTab t1: \"Awkward\"").await;

    // New tabs come quickly after one another, and the one that was used longest ago makes way.
    let new_tab = json!({"action": "tabs", "url": "example.com/popup"});
    for _ in 0..7 {
        assert!(!surfer.does(new_tab.clone(), "Tab t").await.contains("was closed"));
    }
    surfer.does(on("tabs", "t1"), "Cookies?").await;
    surfer.does(new_tab, "[Tab t4 was closed, as only 8 are kept.]").await;
    member.hibernate_box().await;
    assert_eq!(surfer.does(only("tabs"), "Tab t1: ").await.lines().count(), 8);

    // As the kernel does when the box is out of memory.
    let kill = |flag: &str| {
        format!("kill -KILL $(grep -lsa -e '{flag}' /proc/[0-9]*/cmdline | cut -d/ -f3) || true")
    };
    let is_told = async |words: &str| {
        surfer.result(&only("snapshot")).await["output"].as_str().unwrap().contains(words).then_some(())
    };
    member.sh(&kill("--typ[e]=renderer")).await;
    eventually("the crash is told", async || is_told("The page has crashed").await).await;
    surfer.gets_to(open("example.com/popup"), "Allow").await;
    member.sh(&kill("--no-startu[p]-window")).await;
    eventually("the end is told", async || is_told("The browser has ended").await).await;
    surfer.gets_to(open("example.com/popup"), "Allow").await;
    surfer.does(only("close"), "and with it the browser").await;
    assert_eq!(command_line(&agent).await, "");
}
