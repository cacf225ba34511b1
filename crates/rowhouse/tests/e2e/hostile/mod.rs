//! A box that is hostile, and services that might be. Each test first shows that what it looks for exists
//! and that its way of looking works, so that finding nothing means something.

mod files;
mod json;
mod kernel;
mod platform;
mod root;
mod secrets;
mod services;

use rowhouse_testkit::{Client, Stack};

pub(crate) use self::secrets::SEARCH;

/// Two members who must learn nothing of each other. A case that takes them is run again with root in their boxes.
struct Pair {
    stack: Stack,
    alice: Client,
    bob: Client,
}

impl Pair {
    async fn at(stack: Stack) -> Self {
        Self { alice: stack.add_member("alice").await, bob: stack.add_member("bob").await, stack }
    }
}

/// Runs a Python program in the member's box and gives the lines that it printed.
pub(crate) async fn python(member: &Client, program: &str, arguments: &[&str]) -> Vec<String> {
    let exec = member.exec(&[&["/usr/bin/python3", "-c", program], arguments].concat()).await;
    assert_eq!(exec.exit_code, 0, "{exec:?}");
    exec.stdout.lines().map(str::to_owned).collect()
}
