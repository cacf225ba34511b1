//! What a turn costs PostgreSQL, and how many transactions it takes one at a time. `docs/scaling.md` reasons
//! from these figures.

use futures::StreamExt;
use rowhouse_testkit::{Client, Postgres, Reply, ScriptedModel, Stack, Wire, eventually};
use serde_json::json;

use crate::report::Target;

const CONVERSATIONS: usize = 20;
const TURNS_EACH: usize = 10;

const PROMPT_BYTES: usize = 300;
const REPLY_BYTES: usize = 1500;
const TOOL_OUTPUT_BYTES: usize = 1500;

/// The statements by which a turn stores one event.
const APPEND: &str = r"
BEGIN ISOLATION LEVEL READ COMMITTED \; SELECT pg_advisory_xact_lock(1);
SELECT c.*, a.name FROM conversations c JOIN agents a ON a.id = c.agent_id WHERE c.id = 'ID';
UPDATE conversations SET last_seq = last_seq + 1, updated_at = updated_at + 1 WHERE id = 'ID' RETURNING last_seq \gset
INSERT INTO events VALUES ('ID', :last_seq, 'turn', 0, 'assistant', 0, 'BODY');
COMMIT;
";

pub(crate) async fn measure() -> Vec<Target> {
    let (mut database, model) = (Postgres::start().await, ScriptedModel::start().await);
    database.start_again_with(&["--fsync=on", "--shared_preload_libraries=pg_stat_statements"]).await;
    database.as_superuser("CREATE EXTENSION pg_stat_statements");
    let mut stack = Stack::plan().database(&database.url()).start().await;
    stack.add_model(&model, Wire::OpenAi).await;
    let member = stack.add_member("ada").await;
    let conversation = member.chat("Hello.").await.conversation;

    println!("| a turn with | transactions | all statements | KiB of tables and indexes | KiB of WAL |");
    for (name, has_tool) in [("no tool call", false), ("one tool call", true)] {
        let before = totals(&database);
        turns(&member, &model, has_tool).await;
        eventually("all is settled", async || database.sql("TABLE reservations").is_empty().then_some(()))
            .await;
        let after = totals(&database);
        let [transactions, statements, stored, logged] =
            std::array::from_fn(|at| (after[at] - before[at]) / (CONVERSATIONS * TURNS_EACH) as f64);
        println!(
            "| {name} | {transactions:.1} | {statements:.0} | {:.1} | {:.1} |",
            stored / 1024.0,
            logged / 1024.0
        );
    }

    let script = stack.scratch().join("append.sql");
    let append = APPEND.replace("'ID'", &format!("'{conversation}'")).replace("BODY", &text(REPLY_BYTES));
    std::fs::write(&script, append).expect("a scratch file");
    stack.stop();
    println!("\n| writers | appends a second |");
    for writers in ["1", "4"] {
        let script = script.to_string_lossy();
        let report = database.pgbench(&["--no-vacuum", "--time=5", "--client", writers, "--file", &script]);
        let rate = report.lines().find_map(|line| line.strip_prefix("tps = ")?.split('.').next());
        println!("| {writers} | {} |", rate.expect("pgbench reports a rate"));
    }
    Vec::new()
}

/// Each is followed by a stream, as a client would.
async fn turns(member: &Client, model: &ScriptedModel, has_tool: bool) {
    for _ in 0..CONVERSATIONS {
        let conversation = member.new_conversation().await;
        let mut socket =
            member.socket(&format!("/api/v1/conversations/{conversation}/socket")).await.expect("a socket");
        for _ in 0..TURNS_EACH {
            if has_tool {
                let command = format!("head -c {} /dev/urandom | base64 -w 0", TOOL_OUTPUT_BYTES / 4 * 3);
                model.push(Reply::tool("shell", json!({ "command": command })));
            }
            model.push(Reply::text(text(REPLY_BYTES)));
            member.send(&conversation, &text(PROMPT_BYTES)).await;
            while let Some(Ok(frame)) = socket.next().await
                && !frame.to_text().is_ok_and(|frame| frame.contains("turn_ended"))
            {}
        }
    }
}

/// One word that does not compress.
fn text(bytes: usize) -> String {
    hex::encode(rowhouse_contract::ids::random_bytes::<REPLY_BYTES>())[..bytes].to_owned()
}

fn totals(database: &Postgres) -> [f64; 4] {
    let calls = "SELECT SUM(calls) FROM pg_stat_statements WHERE userid = 'rowhouse'::regrole";
    [
        database.as_superuser(&format!("{calls} AND query LIKE 'SELECT pg_advisory_xact_lock%'")),
        database.as_superuser(calls),
        database.sql("SELECT SUM(pg_total_relation_size(relid)) FROM pg_stat_user_tables"),
        database.as_superuser("SELECT pg_current_wal_insert_lsn() - '0/0'"),
    ]
    .map(|number| number.parse().expect("a number"))
}
