//! Speech to text, in the shape of OpenAI's `/audio/transcriptions`, which local servers share.

use http::Method;
use http::header::CONTENT_TYPE;
use rowhouse_contract::json;
use rowhouse_contract::proto::Fault;
use serde_json::Value;

use super::{Provider, Providers, request};
use crate::form::Form;

const ANSWER_BYTES: usize = 256 << 10;

impl Providers {
    pub(crate) async fn transcribe(
        &self,
        provider: &Provider,
        model: &str,
        ogg: &[u8],
    ) -> Result<String, Fault> {
        // Servers tell the format by the name's ending.
        let (content_type, body) = Form::new().field("model", model).with_file("file", "voice.ogg", ogg);
        let call =
            request(provider, Method::POST, "/audio/transcriptions").header(CONTENT_TYPE, content_type);
        let response = self.send(provider, call, body).await?;
        let status = response.status();
        let answer: Value = json::from_slice(&response.short_body(ANSWER_BYTES).await).unwrap_or_default();
        answer["text"].as_str().filter(|_| status.is_success()).map(str::to_owned).ok_or_else(|| {
            Fault::new(
                format!(
                    "The provider at {} gave no transcript (status {}).",
                    provider.address,
                    status.as_u16()
                ),
                "Type your message. An owner should check the model for voice notes.",
            )
        })
    }
}
