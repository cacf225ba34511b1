//! A box that calls the tools which run at the edge, as no harness would.

use rowhouse_testkit::Stack;
use serde_json::json;
use tokio::net::TcpListener;

use super::python;

/// `call` hangs up and gives `None` if there is no answer in time.
const CALLER: &str = "
import http.client, json, socket
def call(name, arguments, seconds=60):
    link = http.client.HTTPConnection('127.0.0.1', 3128, timeout=seconds)
    try:
        link.request('POST', '/platform/call', json.dumps({'name': name, 'arguments': arguments}))
        return json.load(link.getresponse())['text']
    except socket.timeout:
        return None
    finally:
        link.close()
";

#[tokio::test]
async fn arguments_that_would_swell_in_the_edge_do_not_reach_it() {
    let stack = Stack::start().await;
    let calls = "
for count in [10, 200_000]:
    print(call('memory', {'action': 'search', 'more': [{'': 0}] * count}))";
    let answers = python(&stack.operator(), &format!("{CALLER}{calls}"), &[]).await;
    assert_eq!(answers[0], "Nothing in memory matches.");
    assert!(answers[1].contains("more than 2000 values"), "{answers:?}");
}

#[tokio::test]
async fn a_box_that_hangs_up_on_its_calls_cannot_pile_them_up() {
    let stack = Stack::start().await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let service = json!({"kind": "searxng", "url": url, "check": false});
    stack.operator().put("/api/v1/web-search", service).await.ok();

    let flood = "
answers = (call('web_search', {'query': 'tea'}, 0.2) for _ in range(100))
print(next(filter(None, answers), 'All were taken.'))";
    let answers = python(&ada, &format!("{CALLER}{flood}"), &[]).await;
    assert!(answers[0].contains("32 tool calls"), "{answers:?}");
    let search = format!("{CALLER}print(call('memory', {{'action': 'search'}}))");
    assert_eq!(python(&bob, &search, &[]).await, ["Nothing in memory matches."]);
}
