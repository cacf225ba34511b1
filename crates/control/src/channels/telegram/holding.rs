//! A message with a credential in it, which is never stored: the bot replies to it with buttons, and Telegram
//! hands the message over again with the press. So it waits in the chat, through a restart too, for any edge.

use rowhouse_contract::text::head;
use rowhouse_store::telegram::LinkRow;
use rowhouse_workshop::credentials;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::buttons::{Deed, Keyboard};
use super::update::{Earlier, Heard, Said, Update};
use crate::secrets::{Audience, HeldCredential, SecretInput, SuggestedSecret, explain_hold};
use crate::{Control, Error, Result};

/// Of what the bot says here, which has to fit in one message.
const TEXT_BYTES: usize = 4000;

/// What the bot replies to one of the member's messages.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Question {
    pub(super) about: i64,
    pub(super) text: String,
    pub(super) keyboard: Keyboard,
}

impl Control {
    /// What to store of an update, and under which id.
    pub(super) async fn sift(&self, link: &LinkRow, update: Update) -> Result<(i64, Heard)> {
        let Update { id, message, heard, replied_to, .. } = update;
        let failed = |about, error: Error| {
            error.log();
            Heard::Held(Question { about, text: error.to_string(), keyboard: Keyboard::new() })
        };
        match (heard, replied_to) {
            (Heard::Message(mut said), _) => {
                if let Some(earlier) = &mut said.answers {
                    earlier.text = credentials::remove(&earlier.text);
                }
                if credentials::find(&said.text).is_empty() {
                    return Ok((id, Heard::Message(said)));
                }
                let asked = self.question_about(link, message, &said).await;
                Ok((id, asked.map_or_else(|error| failed(message, error), Heard::Held)))
            }
            (Heard::Press { query, data }, Some((about, mut said))) => {
                let Some((deed, card)) = choice_in(&data) else {
                    return Ok((id, Heard::Press { query, data }));
                };
                // It is stored under an id that follows from the message, so a second press sends nothing.
                let own_id = about.saturating_neg();
                if self.store.read().telegram_update(&link.member_id, own_id).await?.is_some() {
                    return Ok((id, Heard::Press { query, data: format!("{}:", Deed::Nothing) }));
                }
                let chosen = self.text_as_chosen(link, deed, &said.text).await;
                let mut calls = vec![("answerCallbackQuery", json!({ "callback_query_id": query }))];
                let at = |message: i64| json!({ "chat_id": link.user_id, "message_id": message });
                let sifted = match chosen {
                    Ok(text) => {
                        let mut edit = at(message);
                        edit["text"] = match deed {
                            Deed::SendAsIs => "Sent as it is.".into(),
                            _ => format!("Sent as: {}", head(&text, TEXT_BYTES)).into(),
                        };
                        edit["link_preview_options"] = json!({ "is_disabled": true });
                        calls.push(("editMessageText", edit));
                        calls.extend((deed != Deed::SendAsIs).then(|| ("deleteMessage", at(about))));
                        (said.text, said.answers) =
                            (text, card.map(|id| Earlier { id, text: String::new() }));
                        (own_id, Heard::Message(said))
                    }
                    Err(error) => (id, failed(about, error)),
                };
                self.tidy_chat(link, calls);
                Ok(sifted)
            }
            (heard, _) => Ok((id, heard)),
        }
    }

    async fn question_about(&self, link: &LinkRow, about: i64, said: &Said) -> Result<Question> {
        let caller = self.linked_caller(link).await?;
        let held = self.credentials_in(&caller, Audience::OwnAgent, &said.text).await?;
        let held: Vec<_> = held.into_iter().map(|(_, held)| held).collect();
        let lines = held.iter().map(|held| match (storable(held), held.why_not) {
            (Some(SuggestedSecret { name, hosts, .. }), _) => {
                format!("It can be stored as ${name}, which is sent only to {}.", hosts.join(", "))
            }
            (None, Some(why)) => why.to_owned(),
            (None, None) => {
                "Nothing says which host it is for. Store it under Secrets in the web app.".to_owned()
            }
        });
        let text: Vec<_> = std::iter::once(explain_hold(&held).cause).chain(lines).collect();
        let card = said.answers.as_ref().map(|earlier| earlier.id.to_string()).unwrap_or_default();
        let choices = [
            held.iter()
                .any(|held| storable(held).is_some())
                .then_some((Deed::StoreAndSend, "Store it and send")),
            Some((Deed::SendWithout, "Send without it")),
            Some((Deed::SendAsIs, "Send as it is")),
        ];
        let keyboard = choices.into_iter().flatten().map(|(deed, label)| vec![deed.button(label, &card)]);
        let text = head(&text.join("\n\n"), TEXT_BYTES).to_owned();
        Ok(Question { about, text, keyboard: keyboard.collect() })
    }

    async fn text_as_chosen(&self, link: &LinkRow, deed: Deed, text: &str) -> Result<String> {
        match deed {
            Deed::SendAsIs => return Ok(text.to_owned()),
            Deed::StoreAndSend => {}
            _ => return Ok(credentials::remove(text)),
        }
        let (caller, mut pairs) = (self.linked_caller(link).await?, Vec::new());
        caller.role().require_work()?;
        self.count_request(&caller).await?;
        for (value, held) in self.credentials_in(&caller, Audience::OwnAgent, text).await? {
            let Some(SuggestedSecret { name, scope, hosts, header, preset }) = storable(&held).cloned()
            else {
                continue;
            };
            let input = SecretInput {
                scope: Some(scope),
                value: value.into(),
                hosts: Some(hosts),
                header: Some(header.to_owned()),
                query: None,
                plain_http: None,
                preset: Some(preset),
                agents: None,
                connectors: None,
            };
            self.set_secret(&caller, &name, input).await?;
            pairs.push((value, format!("${name}")));
        }
        Ok(credentials::remove(&credentials::replace(text, pairs)))
    }

    /// These change only what the chat shows, so one that fails is let go.
    fn tidy_chat(&self, link: &LinkRow, calls: Vec<(&'static str, serde_json::Value)>) {
        let bot = self.bot(&link.org_id, &link.sealed_token);
        self.spawn_until_shutdown(async move {
            for (method, parameters) in calls {
                let _ = bot.call(method, &parameters).await;
            }
        });
    }
}

/// With the card that the held message was a reply to, which Telegram does not tell again.
fn choice_in(data: &str) -> Option<(Deed, Option<i64>)> {
    let (name, card) = data.split_once(':')?;
    let deed =
        [Deed::StoreAndSend, Deed::SendWithout, Deed::SendAsIs].into_iter().find(|it| it.name() == name)?;
    Some((deed, card.parse().ok()))
}

/// There is no way to name a host here.
fn storable(held: &HeldCredential) -> Option<&SuggestedSecret> {
    held.secret.as_ref().filter(|secret| !secret.hosts.is_empty())
}
