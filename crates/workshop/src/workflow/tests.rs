use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

fn example() -> &'static str {
    MANUAL.split("```").nth(1).unwrap().trim_start_matches("toml")
}

/// A workflow with the input `x`, a step `a`, and then `rest` from line 7 on.
fn with(rest: &str) -> Result<Definition, Flaw> {
    Definition::parse(&format!(
        "name = 'w'\n[inputs.x]\ntype = 'json'\n[[step]]\nname = 'a'\nscript = 'true'\n{rest}"
    ))
}

fn after(output: &str) -> Values {
    Values { steps: [("a".into(), Finished::done(output.into()))].into(), ..Values::default() }
}

#[test]
fn the_manuals_example_is_a_workflow_and_its_grant_names_the_model() {
    let definition = Definition::parse(example()).unwrap();
    assert_eq!(definition.grant.models, ["default"]);
    assert_eq!(
        definition.outline()[0],
        r#"Calls tracker/list_issues with “{"label":"{{ inputs.label }}","since":"{{ run.previous_at }}"}”"#
    );
    assert!(definition.outline()[2].ends_with("”, if steps.issues.output is not empty"));
    assert_eq!(
        Definition::parse(&format!("model = 'small'\n{}", example())).unwrap().grant.models,
        ["small"]
    );
    assert!(with("").unwrap().grant.models.is_empty());
}

#[test]
fn an_approval_that_stops_nothing_is_not_outlined_as_one_that_does() {
    let outline =
        |more| with(&format!("[[step]]\nname = 'b'\napproval = 'Sure?'\n{more}")).unwrap().outline();
    assert_eq!(outline("")[1], "Waits for you to approve “Sure?”");
    assert!(outline("optional = true")[1].contains("goes on even if you refuse"));
}

#[test]
fn the_example_in_the_docs_is_a_workflow() {
    let page = include_str!("../../../../docs/workflows.md");
    let definition = Definition::parse(page.split("```").nth(1).unwrap().trim_start_matches("toml")).unwrap();
    assert_eq!(definition.steps.len(), 4);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let deep = format!("when = {}{{}}{}", "{ not = ".repeat(2000), " }".repeat(2000));
    for (rest, line, words) in [
        ("retrys = 1", 7, "unknown field `retrys`"),
        ("retries = 6", 5, "from 0 to 5"),
        ("prompt = 'Hi'", 5, "exactly one of"),
        ("stdin = '{{ steps.a.output }}'", 7, "No earlier step is named `a`"),
        ("stdin = '{{ inputs.y }}'", 7, "no input `y`"),
        ("stdin = '{{ inputs.x | upper }}'", 7, "names no value"),
        ("stdin = '{{ inputs.x'", 7, "never closed"),
        ("env = { BASH_ENV = '{{ inputs.x }}' }", 7, "cannot be set"),
        ("when = 'x > 1'", 7, "a table such as"),
        ("when = { value = 'inputs.x', above = 1, below = 2 }", 5, "one value with one test"),
        (deep.as_str(), 7, "recurs"),
        ("[[step]]\nname = 'a'\nprompt = 'Hi'", 8, "Two steps"),
        ("[[step]]\nname = 'B b'\nprompt = 'Hi'", 8, "cannot be a name"),
        ("[[step]]\nname = 'b'\nscript = 'echo {{ inputs.x }}'", 9, "ever filled into a script"),
        ("[[step]]\nname = 'b'\nscript = ' #!/bin/bash'", 9, "space before"),
        ("[[step]]\nname = 'b'\nconnector = 'mail/send'", 9, "outside the workflow's grant"),
        ("[schedule]\ncron = '* * * * *'", 7, "no value for the input `x`"),
        ("[grant]\ntools = ['memory']", 7, "not something that can be granted"),
    ] {
        let flaw = with(rest).unwrap_err();
        assert!(flaw.line == Some(line) && flaw.cause.contains(words), "{words}: {flaw}");
    }
    assert!(with(&"#".repeat(DEFINITION_BYTES)).unwrap_err().cause.contains("64 KiB"));
    assert!(with("[[step]]\nname = 'b'\nscript = 'docker ps --format {{.ID}}'").is_ok());
}

#[test]
fn inputs_are_checked_and_take_their_type_from_text() {
    let definition = with("[inputs.n]\ntype = 'number'\ndefault = 3\n[inputs.t]\ndefault = 'a'").unwrap();
    let bind = |given: Value| definition.bind(given.as_object().unwrap().clone()).map(Value::Object);
    assert_eq!(bind(json!({ "x": "[1]" })).unwrap(), json!({ "x": [1], "n": 3, "t": "a" }));
    assert_eq!(
        bind(json!({ "x": "y", "n": "4.5", "t": "007" })).unwrap(),
        json!({ "x": "y", "n": 4.5, "t": "007" })
    );
    for (given, words) in [
        (json!({}), "`x` has no value"),
        (json!({ "x": 1, "n": "many" }), "must be a number"),
        (json!({ "x": 1, "z": 1 }), "no input `z`"),
        (json!({ "x": "y".repeat(INPUTS_BYTES) }), "64 KiB"),
    ] {
        assert!(bind(given).unwrap_err().cause.contains(words), "{words}");
    }
}

#[test]
fn a_lookup_gives_text_or_looks_into_json() {
    let values = after("```json\n{\"items\": [{\"id\": 7}], \"v\": \"1.10\"}\n```");
    let fill = |text: &str| Template::parse(text).unwrap().text(&values);
    assert_eq!(
        fill("#{{steps.a.output.items.0.id}} {{ steps.a.json.v }} {{ steps.a.state }}").unwrap(),
        "#7 1.10 done"
    );
    assert_eq!(
        fill(r"\{{ a }} {{{ steps.a.output.v }}}<{{ steps.skipped.output.b }}>").unwrap(),
        "{{ a }} {1.10}<>"
    );
    assert!(fill("{{ steps.a.output.items.1 }}").unwrap_err().cause.contains("there is no `1`"));
    assert!(
        Template::parse("{{ steps.a.json }}")
            .unwrap()
            .text(&after("no"))
            .unwrap_err()
            .cause
            .contains("not JSON")
    );

    let table = "all = '{{ steps.a.json.items }}'\nin = [{ id = 'n{{ steps.a.json.items.0.id }}' }, 2]";
    let arguments = Arguments::parse(toml::from_str(table).unwrap()).unwrap();
    assert_eq!(arguments.value(&values).unwrap(), json!({ "all": [{ "id": 7 }], "in": [{ "id": "n7" }, 2] }));

    let bomb = Template::parse(&"{{ steps.a.output }}".repeat(3000)).unwrap();
    assert!(bomb.text(&after(&"x".repeat(OUTPUT_BYTES))).unwrap_err().cause.contains("240 KiB"));
}

#[test]
fn conditions_compare_what_a_script_printed() {
    for (when, output, holds) in [
        ("value = 'steps.a.output', empty = true", " []\n", true),
        ("value = 'steps.a.output.b', empty = true", "{}", true),
        ("value = 'steps.a.output', empty = false", "0", true),
        ("value = 'steps.a.output', equals = 5", "5.0", true),
        ("value = 'steps.a.output', equals = '5'", "5.0", false),
        ("value = '{{ steps.a.output.ok }}', equals = true", r#"{"ok": true}"#, true),
        ("value = 'steps.a.output', above = 2", "many", false),
        (
            "all = [{ value = 'steps.a.output', above = 2 }, { value = 'steps.a.output', below = 3 }]",
            "3",
            false,
        ),
        (
            "any = [{ value = 'steps.a.output', above = 2 }, { value = 'steps.a.output', below = 3 }]",
            "3",
            true,
        ),
        ("not = { value = 'steps.a.output', contains = 'b' }", "abc", false),
    ] {
        let definition = with(&format!("[[step]]\nname = 'b'\nprompt = 'Hi'\nwhen = {{ {when} }}")).unwrap();
        assert_eq!(definition.steps[1].when.as_ref().unwrap().holds(&after(output)), holds, "{when}");
    }
}

#[test]
fn a_prompt_quotes_all_that_the_member_did_not_write() {
    let template = Template::parse("{{ inputs.x }} at {{ run.id }}").unwrap();
    let mut values = Values { inputs_are_own: true, run_id: "r".into(), ..Values::default() };
    values.inputs.insert("x".into(), "Hello".into());
    assert_eq!(template.prompt(&values).unwrap(), "Hello at r");

    values.inputs_are_own = false;
    let earlier = template.prompt(&values).unwrap();
    values.inputs.insert("x".into(), earlier.clone().into());
    let next = template.prompt(&values).unwrap();
    let closing = next.lines().next().unwrap().replace('<', "</");
    assert!(next.matches(&closing).count() == 1 && next.contains(&format!("{earlier}\n{closing} at r")));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_value_is_put_in_as_it_is_and_never_read_again(value in r"(\{\{ run\.id \}\}|[{}\\a取 ]){0,12}") {
        let filled = Template::parse("<{{ steps.a.output }}>").unwrap().text(&after(&value)).unwrap();
        prop_assert_eq!(filled, format!("<{value}>"));
    }

    #[test]
    fn a_damaged_definition_is_read_or_refused_at_a_line_that_it_has(
        at in 0..example().len(), cut in 0..20_usize, put in r#"[{}\[\]\\."'=\n取a]{0,4}"#,
    ) {
        let text = format!("{}{put}{}", &example()[..at], example().get(at + cut..).unwrap_or_default());
        if let Err(flaw) = Definition::parse(&text) {
            prop_assert!(flaw.line.is_none_or(|line| line <= text.lines().count() + 1) && !flaw.remedy.is_empty());
        }
    }
}
