//! A box that calls the tools which run at the edge, as no harness would.

use rowhouse_testkit::Stack;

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
