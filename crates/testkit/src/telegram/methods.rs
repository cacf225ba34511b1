//! What each method does, and what Telegram refuses.

use serde_json::{Value, json};

use super::{BotApi, State};

pub(super) type Outcome = Result<Value, Refusal>;

pub(super) struct Refusal {
    pub(super) status: u16,
    pub(super) description: String,
    pub(super) retry_after: Option<u64>,
}

impl Refusal {
    pub(super) fn new(status: u16, description: &str) -> Self {
        Self { status, description: description.to_owned(), retry_after: None }
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::new(400, &format!("Bad Request: {otherwise}"))) }
}

impl State {
    pub(super) fn updates_for(&self, poll: u64) -> Result<Vec<Value>, Refusal> {
        self.unless_refused("getUpdates")?;
        if self.webhook.is_some() {
            return Err(Refusal::new(409, "Conflict: can't use getUpdates method while webhook is active"));
        }
        if poll != self.newest_poll {
            return Err(Refusal::new(409, "Conflict: terminated by other getUpdates request"));
        }
        Ok(self.updates.iter().take(100).cloned().collect())
    }

    pub(super) fn answer(&mut self, method: &str, parameters: &Value) -> Outcome {
        self.unless_refused(method)?;
        check_buttons(parameters)?;
        match method {
            "sendMessage" => {
                self.check_text(parameters)?;
                return Ok(self.add_message(parameters));
            }
            "sendPhoto" | "sendDocument" => return Ok(self.add_message(parameters)),
            "editMessageText" => {
                self.check_text(parameters)?;
                self.edit(parameters, &["text", "entities", "reply_markup"])?;
            }
            "editMessageReplyMarkup" => self.edit(parameters, &["reply_markup"])?,
            "deleteMessage" => {
                match self.said.iter().position(|it| it["message_id"] == parameters["message_id"]) {
                    Some(place) => _ = self.said.remove(place),
                    None => _ = self.messages.remove(self.place_of(parameters)?),
                }
            }
            "getFile" => {
                let id = parameters["file_id"].as_str().unwrap_or_default();
                require(self.files.contains_key(id), "invalid file_id")?;
                return Ok(json!({ "file_id": id, "file_path": format!("files/{id}") }));
            }
            "setWebhook" => {
                let secret = parameters["secret_token"].as_str().unwrap_or_default();
                let is_plain =
                    secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
                require(is_plain && secret.len() <= 256, "secret token contains unallowed characters")?;
                self.webhook = Some(parameters.clone());
            }
            "deleteWebhook" => self.webhook = None,
            "sendChatAction" | "setMyCommands" | "answerCallbackQuery" => {}
            _ => return Err(Refusal::new(404, "Not Found")),
        }
        Ok(true.into())
    }

    fn unless_refused(&self, method: &str) -> Result<(), Refusal> {
        let refusal = |&(status, retry_after): &(u16, Option<u64>)| {
            Err(Refusal { retry_after, ..Refusal::new(status, "Refused by the test") })
        };
        self.refusals.get(method).map_or(Ok(()), refusal)
    }

    fn check_text(&self, message: &Value) -> Result<(), Refusal> {
        let text = message["text"].as_str().unwrap_or_default();
        let units: Vec<u16> = text.encode_utf16().collect();
        require(!text.trim().is_empty(), "message text is empty")?;
        require(units.len() <= 4096, "message is too long")?;
        for entity in message["entities"].as_array().into_iter().flatten() {
            self.unless_refused(BotApi::STYLED)?;
            let [offset, length] =
                ["offset", "length"].map(|key| entity[key].as_u64().unwrap_or_default() as usize);
            let covered = units.get(offset..offset + length).filter(|covered| !covered.is_empty());
            require(covered.is_some_and(|it| String::from_utf16(it).is_ok()), "can't parse entities")?;
        }
        Ok(())
    }

    fn add_message(&mut self, parameters: &Value) -> Value {
        let mut message = parameters.clone();
        message["message_id"] = self.next_id().into();
        self.messages.push(message.clone());
        message
    }

    fn place_of(&self, wanted: &Value) -> Result<usize, Refusal> {
        let is_it =
            |message: &Value| ["chat_id", "message_id"].iter().all(|&key| message[key] == wanted[key]);
        self.messages
            .iter()
            .position(is_it)
            .ok_or_else(|| Refusal::new(400, "Bad Request: message not found"))
    }

    fn edit(&mut self, edit: &Value, keys: &[&str]) -> Result<(), Refusal> {
        let place = self.place_of(edit)?;
        let message = &mut self.messages[place];
        require(keys.iter().any(|&key| message[key] != edit[key]), "message is not modified")?;
        keys.iter().for_each(|&key| message[key] = edit[key].clone());
        Ok(())
    }
}

fn check_buttons(message: &Value) -> Result<(), Refusal> {
    let rows = message["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    rows.filter_map(Value::as_array).flatten().try_for_each(|button| {
        let bytes = button["callback_data"].as_str().map_or(0, str::len);
        require((1..=64).contains(&bytes) && button["text"] != "", "BUTTON_DATA_INVALID")
    })
}
