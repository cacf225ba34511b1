//! The Telegram service. The edge says which method to call and with what; only here is the token known.

mod token;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use rowhouse_contract::json;
use rowhouse_contract::limits::BOT_FILE_BYTES;
use rowhouse_contract::proto::telegram_server::Telegram;
use rowhouse_contract::proto::{
    BotAnswer, BotCall, BotDownload, BotDraft, BotFile, BotUpload, Fault, SealedBot, VoiceNote, VoiceWords,
};
use serde_json::{Map, Value, json};
use tonic::{Code, Request, Response, Status};
use zeroize::Zeroizing;

use self::token::Token;
use crate::dialer::Reach;
use crate::form::Form;
use crate::outbound::Outbound;
use crate::provider::{Provider, Providers};
use crate::vault::Vault;

const TELEGRAMS_OWN_API: &str = "https://api.telegram.org";

/// One call, from dialling to the last byte. A long poll and a large file both fit in it.
const CALL_TIME: Duration = Duration::from_secs(100);
const ANSWER_BYTES: usize = 8 << 20;

pub(crate) struct TelegramService {
    vault: Arc<Vault>,
    outbound: Arc<Outbound>,
    /// Without a slash at its end.
    api: String,
    reach: Reach,
}

#[tonic::async_trait]
impl Telegram for TelegramService {
    async fn seal_bot(&self, request: Request<BotDraft>) -> Result<Response<SealedBot>, Status> {
        let BotDraft { org_id, token } = request.into_inner();
        let token =
            Token::parse(&Zeroizing::new(token)).map_err(|fault| fault.into_status(Code::InvalidArgument))?;
        let sealed_token = self.vault.seal(&self.context(&org_id), token.expose().as_bytes());
        Ok(Response::new(SealedBot { org_id, sealed_token }))
    }

    async fn call_bot(&self, request: Request<BotCall>) -> Result<Response<BotAnswer>, Status> {
        in_time("Telegram", self.call(request.into_inner())).await
    }

    async fn download_bot_file(&self, request: Request<BotDownload>) -> Result<Response<BotFile>, Status> {
        in_time("Telegram", self.download(request.into_inner())).await
    }

    async fn transcribe(&self, request: Request<VoiceNote>) -> Result<Response<VoiceWords>, Status> {
        let VoiceNote { provider, model, data } = request.into_inner();
        let words = async {
            let provider = Provider::open(&self.vault, &provider.unwrap_or_default())?;
            let text = Providers(Arc::clone(&self.outbound)).transcribe(&provider, &model, &data).await?;
            Ok::<_, Fault>(VoiceWords { text })
        };
        in_time("The model for voice notes", words).await
    }
}

impl TelegramService {
    /// An `api` is the operator's choice, so it may be a private address.
    pub(crate) fn new(vault: Arc<Vault>, outbound: Arc<Outbound>, api: Option<String>) -> Self {
        let reach = Reach::new(api.is_some());
        let api = api.as_deref().unwrap_or(TELEGRAMS_OWN_API).trim_end_matches('/').to_owned();
        Self { vault, outbound, api, reach }
    }

    fn context(&self, org_id: &str) -> Value {
        json!(["telegram token", org_id, self.api])
    }

    fn open(&self, bot: Option<SealedBot>) -> Result<Token, Fault> {
        let SealedBot { org_id, sealed_token } = bot.unwrap_or_default();
        let token = self.vault.open(&self.context(&org_id), &sealed_token);
        token.and_then(|token| Token::parse(str::from_utf8(&token).ok()?).ok()).ok_or_else(|| {
            Fault::new(
                "The bot's token was sealed with another master key, or for another `telegram_api`.",
                "An owner should enter the token again.",
            )
        })
    }

    async fn call(&self, BotCall { bot, method, parameters, upload }: BotCall) -> Result<BotAnswer, Fault> {
        let token = self.open(bot)?;
        let (content_type, body) = match upload {
            Some(upload) => form(&parameters, &upload),
            None => ("application/json".to_owned(), Bytes::from(parameters)),
        };
        let url = format!("{}/bot{}/{}", self.api, token.expose(), plain_path(&method)?);
        let request =
            http::Request::builder().method(Method::POST).uri(url).header(CONTENT_TYPE, content_type);
        let (status, body) = self.send(request, body, ANSWER_BYTES).await?;
        Ok(BotAnswer { status: status.as_u16().into(), body: token.scrub(body) })
    }

    async fn download(&self, BotDownload { bot, path }: BotDownload) -> Result<BotFile, Fault> {
        let token = self.open(bot)?;
        let url = format!("{}/file/bot{}/{}", self.api, token.expose(), plain_path(&path)?);
        match self.send(http::Request::builder().uri(url), Bytes::new(), BOT_FILE_BYTES).await? {
            (StatusCode::OK, data) => Ok(BotFile { data: token.scrub(data) }),
            (status, _) => Err(fault(
                &format!("did not hand out the file (status {})", status.as_u16()),
                "Send it again.",
            )),
        }
    }

    async fn send(
        &self,
        request: http::request::Builder,
        body: Bytes,
        max_bytes: usize,
    ) -> Result<(StatusCode, Bytes), Fault> {
        let unusable =
            |_| fault("has an address that cannot be used", "The operator should check `telegram_api`.");
        let request = request.body(body).map_err(unusable)?;
        let response =
            self.outbound.send(self.reach, request).await.map_err(|error| match error.of_dialer() {
                Some(why) => fault(&format!("cannot be reached: {why}"), why.remedy()),
                None => fault(&format!("did not answer: {error}"), "Try again."),
            })?;
        let status = response.status();
        let body = Limited::new(response.into_body(), max_bytes).collect().await;
        let body = body.map_err(|_| fault("sent an answer that broke off or is too large", "Try again."))?;
        Ok((status, body.to_bytes()))
    }
}

async fn in_time<T>(who: &str, work: impl Future<Output = Result<T, Fault>>) -> Result<Response<T>, Status> {
    let outcome = tokio::time::timeout(CALL_TIME, work).await;
    let outcome =
        outcome.unwrap_or_else(|_| Err(Fault::new(format!("{who} did not answer in time."), "Try again.")));
    outcome.map(Response::new).map_err(|fault| fault.into_status(Code::FailedPrecondition))
}

/// In a form, a parameter that is no string is written as JSON.
fn form(parameters: &str, upload: &BotUpload) -> (String, Bytes) {
    let parameters: Map<String, Value> = json::from_str(parameters).unwrap_or_default();
    let form = parameters.iter().fold(Form::new(), |form, (name, value)| match value {
        Value::String(text) => form.field(name, text),
        other => form.field(name, &other.to_string()),
    });
    form.with_file(&upload.parameter, &upload.name, &upload.data)
}

/// What follows the token in a URL must not lead away from it.
fn plain_path(path: &str) -> Result<&str, Fault> {
    let is_step = |step: &str| {
        step.starts_with(|first: char| first.is_ascii_alphanumeric())
            && step.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.'))
    };
    if path.split('/').all(is_step) {
        return Ok(path);
    }
    Err(fault(
        "named a file that cannot be downloaded",
        "Send it in the web app. If the Bot API server is the operator's own, it must run without `--local`.",
    ))
}

fn fault(what: &str, remedy: &str) -> Fault {
    Fault::new(format!("Telegram {what}."), remedy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_beneath_the_token() {
        assert!(plain_path("getMe").is_ok() && plain_path("voice/file_12.oga").is_ok());
        for path in ["", "/var/lib/file", "a/../../b", "a//b", "a?b", "a#b", "a/%2e%2e", "a b"] {
            assert!(plain_path(path).is_err(), "{path}");
        }
    }
}
