//! Calls to the Bot API, which the broker makes, and what their refusals mean.

use std::time::Duration;

use bytes::Bytes;
use rowhouse_contract::ids::OrgId;
use rowhouse_contract::json;
use rowhouse_contract::limits::BOT_MESSAGE_BYTES;
use rowhouse_contract::proto::telegram_client::TelegramClient;
use rowhouse_contract::proto::{BotAnswer, BotCall, BotDownload, BotUpload, Fault, SealedBot};
use serde_json::{Value, json};
use tonic::transport::Channel;

use super::TelegramError;
use super::buttons::Keyboard;
use super::styled::Part;
use crate::channels::Setback;
use crate::peers::ask_broker_through;
use crate::{Control, Error, Result, fields};

pub(super) type Client = TelegramClient<Channel>;

pub(super) const BAD_REQUEST: u32 = 400;
const FORBIDDEN: u32 = 403;
const TOO_LARGE: u32 = 413;

pub(super) struct Bot {
    client: Client,
    sealed: SealedBot,
}

#[derive(Debug)]
pub(super) enum CallError {
    Refused { status: u32, description: String, retry_after: Option<Duration> },
    Unanswered(Error),
}

impl Control {
    pub(super) fn telegram_client(&self) -> Client {
        Client::new(self.brokers.any()).max_decoding_message_size(BOT_MESSAGE_BYTES)
    }

    /// Not to be kept, as a new master key seals the token anew.
    pub(super) fn bot(&self, org: &OrgId, sealed_token: &str) -> Bot {
        let sealed = SealedBot { org_id: org.to_string(), sealed_token: sealed_token.to_owned() };
        Bot { client: self.telegram_client(), sealed }
    }
}

impl Bot {
    /// Gives the answer's `result`.
    pub(super) async fn call(&self, method: &str, parameters: &Value) -> Result<Value, CallError> {
        self.upload(method, parameters, None).await
    }

    pub(super) async fn upload(
        &self,
        method: &str,
        parameters: &Value,
        upload: Option<BotUpload>,
    ) -> Result<Value, CallError> {
        let (bot, method, parameters) =
            (Some(self.sealed.clone()), method.to_owned(), parameters.to_string());
        let request = &BotCall { bot, method, parameters, upload };
        let call = |mut client: Client| async move { client.call_bot(request.clone()).await };
        let answer = ask_broker_through(&self.client, call).await;
        read(&answer.map_err(|error| CallError::Unanswered(blame_telegram(error)))?)
    }

    pub(super) async fn download(&self, file_id: &str) -> Result<Bytes> {
        let file = self.call("getFile", &json!({ "file_id": file_id })).await?;
        let path = file["file_path"].as_str().unwrap_or_default().to_owned();
        let request = &BotDownload { bot: Some(self.sealed.clone()), path };
        let download = |mut client: Client| async move { client.download_bot_file(request.clone()).await };
        Ok(ask_broker_through(&self.client, download).await.map_err(blame_telegram)?.data)
    }

    /// In the place of the message `replaces`, if that is still there. Gives the message's id.
    pub(super) async fn write(
        &self,
        chat: i64,
        part: &Part,
        keyboard: &Keyboard,
        replaces: Option<i64>,
    ) -> Result<i64, CallError> {
        // For a preview Telegram would fetch any address that an agent wrote, past every rule on egress.
        let mut message = json!({
            "chat_id": chat,
            "text": part.text,
            "link_preview_options": { "is_disabled": true },
        });
        if !keyboard.is_empty() {
            message["reply_markup"] = json!({ "inline_keyboard": keyboard });
        }
        if let Some(id) = replaces {
            let mut edit = message.clone();
            edit["message_id"] = id.into();
            match self.call_with_styles("editMessageText", edit, part).await {
                Ok(_) => return Ok(id),
                Err(error) if error.is_about_no_change() => return Ok(id),
                Err(error) if error.has_status(BAD_REQUEST) => {}
                Err(error) => return Err(error),
            }
        }
        let sent = self.call_with_styles("sendMessage", message, part).await?;
        Ok(sent["message_id"].as_i64().unwrap_or_default())
    }

    /// Plain text is better than none.
    async fn call_with_styles(
        &self,
        method: &str,
        mut plain: Value,
        part: &Part,
    ) -> Result<Value, CallError> {
        if !part.entities.is_empty() {
            let mut styled = plain.clone();
            styled["entities"] = json!(part.entities);
            match self.call(method, &styled).await {
                Err(error) if error.has_status(BAD_REQUEST) && !error.is_about_no_change() => {}
                outcome => return outcome,
            }
        }
        plain["text"] = part.unstyled().into();
        self.call(method, &plain).await
    }
}

fn read(answer: &BotAnswer) -> Result<Value, CallError> {
    let mut body: Value = json::from_slice(&answer.body).unwrap_or_default();
    if body["ok"] == true {
        return Ok(body["result"].take());
    }
    Err(CallError::Refused {
        status: answer.status,
        description: fields::guest_words(body["description"].as_str().unwrap_or("no answer of a Bot API")),
        retry_after: body["parameters"]["retry_after"].as_u64().map(Duration::from_secs),
    })
}

/// A broker that answers with a fault speaks of the other end, or of how it was described.
pub(super) fn blame_telegram(error: Error) -> Error {
    match error {
        Error::BrokerFailed(fault) => TelegramError::Failed(fault).into(),
        other => other,
    }
}

impl CallError {
    pub(super) fn has_status(&self, wanted: u32) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == wanted)
    }

    pub(super) fn retry_after(&self) -> Option<Duration> {
        if let Self::Refused { retry_after, .. } = self { *retry_after } else { None }
    }

    /// An edit to what the message says already. Only its words tell it from other refusals.
    fn is_about_no_change(&self) -> bool {
        matches!(self, Self::Refused { description, .. } if description.contains("message is not modified"))
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        let (status, description) = match error {
            CallError::Refused { status, description, .. } => (status, description),
            CallError::Unanswered(error) => return error,
        };
        let refused = format!("Telegram refused the call, with status {status}: {description}.");
        let fault = match status {
            401 | 404 => Fault::new(
                "Telegram does not know the bot's token.",
                "An owner should get the present one from BotFather, and enter it.",
            ),
            409 => Fault::new(
                "Another program reads this bot's messages, or has set a webhook for it.",
                "Stop that program, or have BotFather revoke the token. An owner should then set the bot again.",
            ),
            _ if description.contains("webhook") => Fault::new(
                refused,
                "A webhook needs a `public_url` with HTTPS that Telegram can reach. Polling needs none.",
            ),
            _ => Fault::new(refused, "Try again."),
        };
        TelegramError::Failed(fault).into()
    }
}

impl From<CallError> for Setback {
    /// Telegram's words are left out, as they can quote the message.
    fn from(error: CallError) -> Self {
        let (status, retry_after) = match error {
            CallError::Refused { status, retry_after, .. } => (status, retry_after),
            CallError::Unanswered(error) => return error.into(),
        };
        let cause = format!("Telegram answered with status {status}.");
        match status {
            BAD_REQUEST | FORBIDDEN | TOO_LARGE => Self::ForGood { cause },
            _ => Self::ForNow { cause, retry_after },
        }
    }
}
