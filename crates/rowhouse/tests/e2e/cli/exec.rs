use rowhouse_testkit::{Stack, eventually};
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::screen::Screen;
use super::{finish, run, run_with_input, spawn};

#[tokio::test]
async fn exec_behaves_as_the_program_would_here() {
    let stack = Stack::start().await;
    let sent: Vec<u8> = (0..=255).cycle().take(5 << 20).collect();
    let ran = run_with_input(stack.command(), "exec sh -c -- cat; echo oops >&2; exit 7", &sent).await;
    assert!(ran.stdout == sent);
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(7), "oops\n"));

    assert_eq!(run_with_input(stack.command(), "exec head -c 2", &sent).await.ok(), "\0\x01");
    let ran = run(stack.command(), "exec no-such-program").await;
    assert!(ran.code == Some(127) && ran.stderr.contains("command not found"), "{ran:?}");
    let expected = json!({"exit_code": 0, "stdout": "/home/agent\n", "stderr": "", "note": null});
    assert_eq!(run(stack.command(), "--json exec pwd").await.json(), expected);
    run(stack.command(), "exec --agent nobody true").await.fails_with("agent");

    let mut unfed = spawn(stack.command(), "exec true");
    let _still_open = unfed.stdin.take();
    finish(unfed).await.ok();

    let mut endless = spawn(stack.command(), "exec yes");
    endless.stdout.take().unwrap().read_exact(&mut [0; 10]).await.unwrap();
    let ran = finish(endless).await;
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(141), ""));
    let has_ended =
        async || (!stack.operator().sh("cat /proc/[0-9]*/comm || true").await.contains("yes")).then_some(());
    eventually("the program ends with its reader", has_ended).await;
}

#[tokio::test]
async fn shell_is_a_terminal_that_is_restored_however_it_ends() {
    let stack = Stack::start().await;
    let mut screen = Screen::open(stack.command(), "shell");
    screen.see("$ ").await;
    screen.press("echo $TERM $(stty size) $PWD\r").await;
    screen.see("xterm 24 100 /home/agent").await;
    screen.resize(132, 43);
    screen.press("until [ \"$(stty size)\" = '43 132' ]; do sleep 0.02; done; ").await;
    screen.press("sh -c 'echo wide $((6 * 7)); exec cat'\r").await;
    screen.see("wide 42").await;
    screen.press("\x03").await;
    screen.see("$ ").await;
    screen.press("exit 5\r").await;
    assert_eq!(screen.close().await, Some(5));

    let mut screen = Screen::open(stack.command(), "shell");
    screen.see("$ ").await;
    screen.terminate();
    assert_eq!(screen.close().await, Some(143));

    let mut screen = Screen::open(stack.command(), "shell");
    screen.see("$ ").await;
    run(stack.command(), "box stop").await.ok();
    screen.see("rowhouse: ").await;
    assert_ne!(screen.close().await, Some(0));
}
