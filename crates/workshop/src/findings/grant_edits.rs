//! Changing a workflow's model or one list of its `[grant]`, and leaving the rest of its text as it was written.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use toml::de::DeTable;
use toml::{Table, Value};

/// It stands at the top of the text, and takes the place of the grant's `models`.
const MODEL: &str = "model";

/// One value, as it is written before and after. A model that is not named is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantEdit {
    pub field: String,
    pub before: String,
    pub after: String,
}

impl GrantEdit {
    /// `change` gets the list's entries as they are written. `None` if the grant has no such list, or nothing changes.
    pub fn of(text: &str, field: &str, change: impl FnOnce(&mut Vec<String>)) -> Option<Self> {
        let before = text.get(place(text, field)?)?;
        let old: Vec<String> = before.parse::<Value>().ok()?.try_into().ok()?;
        let mut new = old.clone();
        change(&mut new);
        (new != old).then(|| Self {
            field: field.into(),
            before: before.into(),
            after: Value::from(new).to_string(),
        })
    }

    pub fn of_model(text: &str, model: &str) -> Self {
        let before = place(text, MODEL).and_then(|at| text.get(at)).unwrap_or_default();
        Self { field: MODEL.into(), before: before.into(), after: Value::from(model).to_string() }
    }

    pub fn reversed(&self) -> Self {
        Self { field: self.field.clone(), before: self.after.clone(), after: self.before.clone() }
    }

    /// `None` if the value is no longer written as it was.
    pub fn apply(&self, text: &str) -> Option<String> {
        let line = |value: &str| format!("{} = {value}\n", self.field);
        let Some(at) = place(text, &self.field) else {
            return self.before.is_empty().then(|| line(&self.after) + text);
        };
        if self.after.is_empty() {
            return text.strip_prefix(&line(&self.before)).map(str::to_owned);
        }
        (text.get(at.clone())? == self.before)
            .then(|| [&text[..at.start], &self.after, &text[at.end..]].concat())
    }
}

/// All that a workflow does, in a form to compare.
pub fn without_grant(text: &str) -> String {
    let mut table: Table = text.parse().unwrap_or_default();
    table.retain(|key, _| key != "grant" && key != MODEL);
    table.to_string()
}

fn place(text: &str, field: &str) -> Option<Range<usize>> {
    let document = DeTable::parse(text).ok()?.into_inner();
    let value =
        if field == MODEL { document.get(field) } else { document.get("grant")?.get_ref().get(field) };
    Some(value?.span())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_touches_one_list_and_can_be_taken_back_to_the_byte() {
        for text in [
            "# 取\nname = 'a'\n[grant]\nhosts = [\n  'a', # why\n  'b',\n] # kept\nmodels = ['m']\n",
            "grant = { models = ['m'], hosts = ['a', 'b'] } # kept",
            "grant.hosts = ['a', 'b'] # kept\r\ngrant.models = ['m']\r\n",
        ] {
            let edit = GrantEdit::of(text, "hosts", |hosts| hosts.retain(|host| host != "a")).unwrap();
            let edited = edit.apply(text).unwrap();
            assert!(edited.contains(r#"hosts = ["b"]"#) && edited.contains("# kept"), "{edited}");
            assert_eq!(without_grant(&edited), without_grant(text));
            assert_eq!(edit.apply(&edited), None);
            assert_eq!(edit.reversed().apply(&edited).unwrap(), text);
            assert_eq!(GrantEdit::of(text, "models", |_| {}), None);
            assert_eq!(GrantEdit::of(text, "secrets", Vec::clear), None);
        }
    }

    #[test]
    fn a_model_is_replaced_or_else_added() {
        for (text, edited) in [
            ("a = 1\nmodel = 'big' # why\n", "a = 1\nmodel = \"small\" # why\n"),
            ("[[step]]\nmodel = 'x'", "model = \"small\"\n[[step]]\nmodel = 'x'"),
        ] {
            let edit = GrantEdit::of_model(text, "small");
            assert_eq!(edit.apply(text).unwrap(), edited);
            assert_eq!(edit.reversed().apply(edited).unwrap(), text);
            assert_eq!((edit.apply(edited), edit.reversed().apply(text)), (None, None));
        }
    }
}
