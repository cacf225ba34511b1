//! Showing it as an operation when the engine or a node pulls the image of a box that is starting.

use std::sync::Arc;

use rowhouse_contract::PULLED_IMAGE;
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::hold_update::Kind;
use rowhouse_contract::proto::{BoxSpec, Fault};
use tokio::sync::watch;

use crate::operations::{NewOperation, OperationError, OperationKind, Outcome, Reporter};
use crate::{Control, Error, Result};

#[derive(Clone)]
enum News {
    Pulling(String),
    Pulled,
    Failed(Fault),
}

/// Listens to one start. Of several that wait for one box, the first has the operation.
#[derive(Default)]
pub(super) struct PullWatch(Option<watch::Sender<News>>);

impl PullWatch {
    pub(super) fn hear(&mut self, control: &Arc<Control>, spec: &BoxSpec, update: &Kind) {
        let news = match update {
            Kind::Progress(sentence) if sentence.contains(PULLED_IMAGE) => News::Pulling(sentence.clone()),
            Kind::Progress(_) | Kind::Running(_) => News::Pulled,
            Kind::Stopped(fault) => News::Failed(fault.clone()),
        };
        match (self.0.take(), news) {
            (Some(sender), news @ News::Pulling(_)) => drop(self.0.insert(sender).send_replace(news)),
            (Some(sender), end) => drop(sender.send_replace(end)),
            (None, news @ News::Pulling(_)) => self.0 = begin(control.clone(), spec, news),
            (None, _) => {}
        }
    }
}

fn begin(control: Arc<Control>, spec: &BoxSpec, first: News) -> Option<watch::Sender<News>> {
    let id: BoxId = spec.box_id.parse().ok()?;
    let image = spec.image.as_ref().map_or("default", |image| image.name.as_str());
    let new = NewOperation::for_box(OperationKind::ImagePull, image, &id).alone(format!("pull {id}"));
    let (sender, news) = watch::channel(first);
    // The start neither waits for this nor fails for want of it.
    control.tasks.clone().spawn(async move {
        _ = control.operate(new, |progress| relay(news, progress)).await.inspect_err(Error::log);
    });
    Some(sender)
}

async fn relay(mut news: watch::Receiver<News>, progress: Reporter) -> Result<Outcome> {
    loop {
        let latest = news.borrow_and_update().clone();
        match latest {
            News::Pulling(sentence) => progress.step(sentence),
            News::Pulled => return Ok(Outcome::new("Pulled the image.")),
            News::Failed(fault) => return Err(Error::BoxUnavailable(fault)),
        }
        news.changed().await.map_err(|_| OperationError::Unattended)?;
    }
}
