//! Takes in a request's body, within bounds of size, time and memory.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use rowhouse_contract::proto::GatewayUse;
use rowhouse_contract::{json, text};
use rowhouse_llm::{REQUEST_BYTES, Wire};
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::demand::Demand;
use super::denial::Denial;
use super::screen::{self, Screened};

/// The time that a box has to send a body.
const BODY_TIME: Duration = Duration::from_secs(30);

/// The request bodies held at once for one box, and for all boxes.
const BOX_MEMORY: usize = 2 * REQUEST_BYTES;
const TOTAL_MEMORY: usize = 8 * BOX_MEMORY;

/// The values in one body. Parsed, a value takes up to a hundred times the room of its text.
const VALUES_PER_BODY: usize = 200_000;

/// A smaller body is parsed sooner than it is handed to another thread and back.
const SMALL_BODY_BYTES: usize = 32 << 10;

/// More than any model's name.
const MODEL_NAME_BYTES: usize = 512;

/// Other harnesses ask for a small model by name for their chores, such as titles. One with any of these in its
/// name stands for the box's own.
const CHORE_MODELS: [&str; 3] = ["haiku", "-mini", "-nano"];

/// A number of bytes that bodies share.
pub(crate) struct Memory(Arc<Semaphore>);

impl Memory {
    pub(crate) fn for_one_box() -> Self {
        Self(Arc::new(Semaphore::new(BOX_MEMORY)))
    }

    fn take(&self, bytes: usize, share: &mut Option<OwnedSemaphorePermit>) -> Result<(), Denial> {
        let bytes = u32::try_from(bytes).map_err(|_| Denial::TooLarge)?;
        let more = Arc::clone(&self.0).try_acquire_many_owned(bytes).map_err(|_| Denial::Busy)?;
        match share {
            Some(share) => share.merge(more),
            None => *share = Some(more),
        }
        Ok(())
    }
}

/// What one body has taken of its box's memory and of the total. Dropping it gives that back.
#[derive(Default)]
pub(super) struct Share {
    of_box: Option<OwnedSemaphorePermit>,
    of_total: Option<OwnedSemaphorePermit>,
}

/// A request that may be forwarded, if its model is granted and its uses are permitted.
pub(super) struct Inference {
    pub(super) model: String,
    /// It named one of `CHORE_MODELS`.
    pub(super) is_chore: bool,
    /// Written anew from what was checked. The box's own bytes might read differently to the provider,
    /// as with two keys called `model`.
    pub(super) body: Vec<u8>,
    pub(super) demand: Demand,
    pub(super) uses: Vec<GatewayUse>,
    pub(super) share: Share,
}

pub(super) struct Intake {
    memory: Memory,
    /// One large body is parsed at a time, so that only one is ever held in its larger, parsed form.
    parser: Arc<Semaphore>,
}

impl Intake {
    pub(super) fn new() -> Self {
        Self { memory: Memory(Arc::new(Semaphore::new(TOTAL_MEMORY))), parser: Arc::new(Semaphore::new(1)) }
    }

    /// `granted` has the names of the box's models on this wire.
    pub(super) async fn read(
        &self,
        wire: Wire,
        body: Incoming,
        box_memory: &Memory,
        granted: Vec<String>,
    ) -> Result<Inference, Denial> {
        let received = tokio::time::timeout(BODY_TIME, self.receive(body, box_memory)).await;
        let (bytes, share) = received.map_err(|_| Denial::TooSlow)??;
        if bytes.len() <= SMALL_BODY_BYTES {
            return rewrite(wire, bytes, &granted).map(|inference| Inference { share, ..inference });
        }
        let turn = Arc::clone(&self.parser).acquire_owned().await;
        // Off the runtime, so that a large body does not hold up other boxes' streams.
        let parsing = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            rewrite(wire, bytes, &granted).map(|inference| Inference { share, ..inference })
        });
        parsing.await.unwrap_or(Err(Denial::Busy))
    }

    async fn receive(&self, mut body: Incoming, box_memory: &Memory) -> Result<(Vec<u8>, Share), Denial> {
        if body.size_hint().lower() > REQUEST_BYTES as u64 {
            return Err(Denial::TooLarge);
        }
        let (mut bytes, mut share) = (Vec::new(), Share::default());
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Denial::Malformed("its body broke off".to_owned()))?;
            let chunk = frame.into_data().unwrap_or_default();
            if bytes.len() + chunk.len() > REQUEST_BYTES {
                return Err(Denial::TooLarge);
            }
            box_memory.take(chunk.len(), &mut share.of_box)?;
            self.memory.take(chunk.len(), &mut share.of_total)?;
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, share))
    }
}

pub(super) fn rewrite(wire: Wire, mut bytes: Vec<u8>, granted: &[String]) -> Result<Inference, Denial> {
    if count_values(&bytes) > VALUES_PER_BODY {
        return Err(Denial::TooComplex);
    }
    let malformed = |error: serde_json::Error| Denial::Malformed(error.to_string());
    let mut body: Value = json::from_slice(&bytes).map_err(malformed)?;
    let Some(model) = body["model"].as_str() else {
        return Err(Denial::Malformed("it names no model".to_owned()));
    };
    if model.len() > MODEL_NAME_BYTES {
        return Err(Denial::Malformed(format!("`{}…` is not a model's name", text::head(model, 40))));
    }
    let is_chore =
        CHORE_MODELS.iter().any(|word| model.contains(word)) && granted.iter().all(|it| it != model);
    let model = granted.first().filter(|_| is_chore).map_or(model, String::as_str).to_owned();
    body["model"] = model.as_str().into();
    let Screened { uses, picture_excess } = screen::screen(wire, &mut body)?;
    bytes.clear();
    serde_json::to_writer(&mut bytes, &body).map_err(malformed)?;
    let demand = Demand::of(&body, bytes.len().saturating_sub(picture_excess), !uses.is_empty())?;
    Ok(Inference { model, is_chore, body: bytes, demand, uses, share: Share::default() })
}

/// Counts without parsing. Every value but the outermost follows a bracket, a brace or a comma.
pub(crate) fn count_values(json: &[u8]) -> usize {
    let (mut count, mut in_string, mut escaped) = (1, false, false);
    for byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' | b',' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_provider_sees_only_the_model_that_was_checked() {
        let twice = br#"{"model": "costly", "mod\u0065l": "granted"}"#;
        let Inference { model, body, .. } = rewrite(Wire::OpenAi, twice.to_vec(), &[]).unwrap();
        assert_eq!((model.as_str(), body.as_slice()), ("granted", &br#"{"model":"granted"}"#[..]));
    }

    #[test]
    fn a_body_that_is_not_a_request_is_malformed() {
        let deep = format!(r#"{{"model": "m", "stop": {}}}"#, "[".repeat(1000));
        for body in ["", "[]", "{}", r#"{"model": 1}"#, r#"{"model": "m"} {"model": "n"}"#, &deep] {
            assert!(matches!(rewrite(Wire::OpenAi, body.into(), &[]), Err(Denial::Malformed(_))), "{body}");
        }
    }

    #[test]
    fn values_are_bounded_and_text_is_not() {
        let many = "0,".repeat(VALUES_PER_BODY);
        let rewrite = |stop: String| {
            rewrite(Wire::OpenAi, format!(r#"{{"model": "m\\", "stop": {stop}}}"#).into(), &[])
        };
        assert!(matches!(rewrite(format!("[{many}0]")), Err(Denial::TooComplex)));
        assert!(rewrite(format!(r#""\"{many}""#)).is_ok());
    }

    #[test]
    fn memory_is_refused_beyond_its_bound_and_comes_back() {
        let (memory, mut first, mut second) = (Memory::for_one_box(), None, None);
        memory.take(BOX_MEMORY - 1, &mut first).unwrap();
        memory.take(1, &mut first).unwrap();
        assert!(matches!(memory.take(1, &mut second), Err(Denial::Busy)));
        drop(first);
        memory.take(BOX_MEMORY, &mut second).unwrap();
    }
}
