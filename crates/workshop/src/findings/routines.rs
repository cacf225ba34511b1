//! Runs of tool calls that an agent works out again and again, and the skill that would spare it that.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

/// Of one routine.
const LEAST_CALLS: usize = 3;
const MOST_CALLS: usize = 20;

const LEAST_CONVERSATIONS: usize = 3;

/// A longer call carries content and is no step of a method.
const ARGUMENT_BYTES: usize = 2 << 10;

/// An agent's bookkeeping, which is passed over.
const NO_STEPS: [&str; 4] = ["todo", "memory", "history", "skill"];

/// A tool call that succeeded.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
}

pub struct TurnCalls {
    /// Any number that tells its conversation from others.
    pub conversation: usize,
    pub calls: Vec<Call>,
}

#[derive(Debug, PartialEq)]
pub struct Routine {
    /// As the first of the turns made them.
    pub calls: Vec<Call>,
    pub conversations: Vec<usize>,
    /// The same when a later look finds that it goes on further.
    pub key: String,
}

/// The longest first. Calls are alike if they differ in numbers alone, as dates and ids do.
pub fn routines(turns: &[TurnCalls], most: usize) -> Vec<Routine> {
    let mut shapes = HashMap::new();
    let mut numbered: Vec<(usize, Vec<&Call>, Vec<usize>)> = Vec::new();
    // A turn that has read a skill is following one already.
    for turn in turns.iter().filter(|turn| !turn.calls.iter().any(Call::reads_a_skill)) {
        let steps: Vec<_> =
            turn.calls.iter().filter(|call| !NO_STEPS.contains(&call.tool.as_str())).collect();
        for calls in steps.split(|call| call.arguments.to_string().len() > ARGUMENT_BYTES) {
            let number = |call: &&Call| {
                let next = shapes.len();
                *shapes.entry(call.shape()).or_insert(next)
            };
            numbered.push((turn.conversation, calls.to_vec(), calls.iter().map(number).collect()));
        }
    }

    let (mut found, mut taken) = (Vec::new(), HashSet::<usize>::new());
    for length in (LEAST_CALLS..=MOST_CALLS).rev() {
        let (mut order, mut seen_in) = (Vec::new(), HashMap::<_, BTreeSet<_>>::new());
        for (conversation, calls, numbers) in &numbered {
            for (run, calls) in numbers.windows(length).zip(calls.windows(length)) {
                seen_in.entry(run).or_default().insert(*conversation);
                order.push((run, calls));
            }
        }
        for (run, calls) in order {
            let is_new_routine = seen_in[run].len() >= LEAST_CONVERSATIONS
                && run.iter().all(|shape| !taken.contains(shape))
                // Polling is no method.
                && run.iter().collect::<HashSet<_>>().len() >= LEAST_CALLS;
            if is_new_routine && found.len() < most {
                taken.extend(run);
                found.push(Routine {
                    calls: calls.iter().copied().cloned().collect(),
                    conversations: seen_in[run].iter().copied().collect(),
                    key: calls[..LEAST_CALLS].iter().map(|call| call.shape()).collect(),
                });
            }
        }
    }
    found
}

impl Call {
    fn shape(&self) -> String {
        let mut arguments = self.arguments.clone();
        arguments.sort_all_objects();
        let what = self.command().map_or_else(|| arguments.to_string(), |it| it.trim().to_owned());
        let mut shape: Vec<_> = what.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
        shape.dedup_by(|one, other| (*one, *other) == ('0', '0'));
        format!("{} {}\n", self.tool, String::from_iter(shape))
    }

    fn command(&self) -> Option<&str> {
        self.arguments["command"].as_str().filter(|_| self.tool == "shell")
    }

    fn reads_a_skill(&self) -> bool {
        self.command().or(self.arguments["path"].as_str()).is_some_and(|it| it.contains("SKILL.md"))
    }
}

impl Routine {
    /// A `SKILL.md`. Commands in a row become one script, which takes one model call and not one each.
    pub fn skill(&self, name: &str, task: &str) -> String {
        // With nothing but words in it, it needs no quoting and cannot leave its line.
        let words = task.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let task = words.collect::<Vec<_>>().join(" ");
        let mut text = format!(
            "---\nname: {name}\ndescription: The steps that have worked for tasks like \"{task}\"\n---\n\n\
             Take these steps in order. Numbers in them, such as dates and ids, are from an earlier run: adapt them.\n"
        );
        let steps = self.calls.chunk_by(|one, next| one.command().is_some() && next.command().is_some());
        for (number, calls) in (1..).zip(steps) {
            let commands: Vec<_> = calls.iter().filter_map(Call::command).map(str::trim).collect();
            let (what, block) = match (commands.as_slice(), calls) {
                ([], [Call { tool, arguments }]) => (
                    format!("Call the tool {} with", Value::from(tool.as_str())),
                    fenced("json", &arguments.to_string()),
                ),
                ([command], _) => ("Run".to_owned(), fenced("sh", command)),
                _ => {
                    // Each was a call of its own, so none may change the next one's directory.
                    let parts: Vec<_> = commands.iter().map(|command| format!("(\n{command}\n)")).collect();
                    ("Run in one call".to_owned(), fenced("sh", &parts.join(" && ")))
                }
            };
            text += &format!("\n## Step {number}\n\n{what}:\n\n{block}\n");
        }
        text
    }
}

fn fenced(language: &str, code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{code}\n{fence}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn turn(conversation: usize, commands: &str) -> TurnCalls {
        let call = |command| Call { tool: "shell".into(), arguments: json!({ "command": command }) };
        TurnCalls { conversation, calls: commands.split_whitespace().map(call).collect() }
    }

    fn found(turns: [(usize, &str); 3]) -> Vec<String> {
        let line = |it: &Routine| it.calls.iter().filter_map(Call::command).collect::<Vec<_>>().join(" ");
        routines(&turns.map(|(at, commands)| turn(at, commands)), 5).iter().map(line).collect()
    }

    #[test]
    fn the_longest_run_is_found_once_whatever_its_numbers() {
        assert_eq!(found([(1, "x a b7 c d"), (2, "a b12 c d y"), (3, "z a b0 c d")]), ["a b7 c d"]);
    }

    #[test]
    fn what_is_short_rare_polling_or_a_skill_already_is_no_routine() {
        for turns in [
            [(1, "a b x"), (2, "a b y"), (3, "a b z")],
            [(1, "a b c"), (2, "a b c"), (2, "a b c")],
            [(1, "a b a b"), (2, "a b a b"), (3, "a b a b")],
            [(1, "a b c"), (2, "a b c"), (3, "x/SKILL.md a b c")],
        ] {
            assert_eq!(found(turns), [""; 0]);
        }
    }

    #[test]
    fn a_long_call_ends_a_run() {
        for (bytes, calls) in [(ARGUMENT_BYTES, 5), (ARGUMENT_BYTES + 1, 3)] {
            let commands = format!("a b c {} e", "d".repeat(bytes - r#"{"command":""}"#.len()));
            assert_eq!(found([1, 2, 3].map(|at| (at, commands.as_str())))[0].split(' ').count(), calls);
        }
    }

    #[test]
    fn neither_a_title_nor_a_command_leaves_its_place_in_the_skill() {
        let mut calls = turn(1, "a ```").calls;
        calls.push(Call { tool: "read".into(), arguments: json!({ "path": "out" }) });
        let skill =
            Routine { calls, conversations: vec![], key: String::new() }.skill("s", "Go\"\n---\nname: x");
        assert!(skill.starts_with(
            "---\nname: s\ndescription: The steps that have worked for tasks like \"Go name x\"\n---"
        ));
        assert!(skill.contains("````sh\n(\na\n) && (\n```\n)\n````\n\n## Step 2"), "{skill}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_routine_is_in_each_conversation_that_it_names(texts in prop::collection::vec("([a-c] ){0,12}", 0..8)) {
            let turns: Vec<_> = texts.iter().enumerate().map(|(at, text)| turn(at, text)).collect();
            for Routine { calls, conversations, .. } in routines(&turns, 5) {
                let has = |at: &usize| turns[*at].calls.windows(calls.len()).any(|run| run == calls);
                prop_assert!(conversations.len() >= LEAST_CONVERSATIONS);
                prop_assert_eq!((0..turns.len()).filter(has).collect::<Vec<_>>(), conversations);
            }
        }
    }
}
