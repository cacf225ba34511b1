//! Workflows and suites, which an agent may write, and the credentials in a message.

use quick_xml::Reader;
use quick_xml::events::Event;
use rowhouse_workshop::credentials::{find, remove};
use rowhouse_workshop::workflow::{Action, Definition, Finished, Values};
use rowhouse_workshop::{CaseResult, Observed, Report, Suite, junit};
use serde_json::Map;

/// Before this comes a definition, and after it what a step or an agent gave.
const DIVIDER: &str = "\n---\n";

/// A refusal is one line and names a line that exists. What is taken can be filled in with any output.
pub(crate) fn workflow(input: &str) {
    let (text, output) = input.split_once(DIVIDER).unwrap_or((input, ""));
    let definition = match Definition::parse(text) {
        Ok(definition) => definition,
        Err(flaw) => {
            assert!(flaw.line.is_none_or(|line| line <= text.split('\n').count()), "{flaw:?}");
            return assert!(!flaw.cause.contains(char::is_control) && !flaw.remedy.is_empty(), "{flaw:?}");
        }
    };
    assert_eq!(definition.outline().len(), definition.steps.len());
    let inputs = definition.bind(Map::new()).unwrap_or_default();
    let mut values = Values { inputs, payload: Some(Finished::done(output.into())), ..Values::default() };
    for step in &definition.steps {
        _ = step.when.as_ref().map(|when| when.holds(&values));
        match &step.action {
            Action::Script { env, stdin, .. } => {
                env.values().chain(stdin).for_each(|it| _ = it.text(&values))
            }
            Action::Connector { arguments, .. } => {
                assert!(arguments.value(&values).iter().all(|it| it.is_object()))
            }
            Action::Prompt(template) | Action::Approval(template) => _ = template.prompt(&values),
        }
        values.steps.insert(step.name.clone(), Finished::done(output.into()));
    }
    _ = definition.result(&values);
}

/// Any answer can be judged, and adds no element to the report that a CI server reads.
pub(crate) fn suite(input: &str) {
    let (text, answer) = input.split_once(DIVIDER).unwrap_or((input, ""));
    let Ok(suite) = Suite::parse(text) else { return };
    let seen = Observed { answer: answer.into(), ..Observed::default() };
    let results = suite.cases.iter().map(|case| {
        let checks = case.judge(&seen).into_iter().chain(case.read_judge("judge", answer)).collect();
        CaseResult::new(case, 1, seen.clone(), checks)
    });
    let xml = junit(answer, &[Report { label: answer.into(), results: results.collect() }], 0);
    let (mut reader, mut cases) = (Reader::from_str(&xml), 0);
    loop {
        match reader.read_event().expect("well-formed XML") {
            Event::Start(tag) => cases += usize::from(tag.name().as_ref() == b"testcase"),
            Event::Empty(_) | Event::Comment(_) | Event::CData(_) | Event::PI(_) => panic!("{xml}"),
            Event::Eof => return assert_eq!(cases, suite.cases.len()),
            _ => {}
        }
    }
}

/// They are found in order and apart, and removing them comes to an end.
pub(crate) fn credentials(text: &str) {
    let found = find(text);
    assert!(found.is_sorted_by(|one, next| one.at.end <= next.at.start), "{found:?}");
    assert!(
        found.iter().all(|it| text.get(it.at.clone()).is_some_and(|value| !value.is_empty())),
        "{found:?}"
    );
    assert_eq!(remove(text) == text, found.is_empty());
}
