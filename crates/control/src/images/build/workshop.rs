//! The box in which an image is built. It has root, a grant for the mirrors alone, and nothing of anybody's.
//!
//! What it prints is as hostile as all else from a box, and the archive that it gives is opened only in another.

use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{
    BoxImage, BoxSettings, BoxSpec, Egress, EgressMode, EgressRule, ExecStart, Grant, Limits,
};
use rowhouse_store::ImageBuildRow;

use super::BuildError;
use super::recipe::Recipe;
use super::transcript::{Lines, Transcript};
use crate::access::Operator;
use crate::boxes::{Connection, HeldBox, Output, Program, stops_after};
use crate::grants::host_ports;
use crate::images::sweeping::SpareFiles;
use crate::operations::Reporter;
use crate::time::{DAY, now};
use crate::{Control, Result, audit};

const SCRIPT: &str = include_str!("recipe.sh");

const LIMITS: Limits = Limits { memory_mib: 2048, cpu_millis: 2000, max_processes: 512 };

pub(super) struct Workshop {
    held: HeldBox,
    settings: BoxSettings,
    progress: Reporter,
    /// Its home and overlay are swept once this is dropped, or its edge has died.
    _files: SpareFiles,
}

impl Control {
    pub(super) async fn open_workshop(
        self: &Arc<Self>,
        operator: &Operator,
        (name, recipe): (&str, &Recipe),
        base: BoxImage,
        progress: &Reporter,
    ) -> Result<Workshop> {
        let (me, files) = (operator.member(), self.new_spare_files().await?);
        let build = ImageBuildRow {
            box_id: files.id().clone(),
            org_id: me.org_id.clone(),
            name: name.to_owned(),
            hosts: recipe.hosts.join(" "),
            is_private: recipe.is_private,
            started_at: now(),
        };
        let mut writer = files.write().await?;
        writer.add_image_build(&build, now() - DAY).await?;
        let reach = if recipe.is_private { "may reach, even if private," } else { "may reach" };
        let detail = format!("{}; {reach} {}", recipe.describe(&base.name), build.hosts);
        audit::record(&mut writer, me, "image.build", name, &detail).await?;
        writer.commit().await?;

        let spec = BoxSpec {
            agent: "build".into(),
            limits: Some(LIMITS),
            idle: Some(stops_after(0)),
            image: Some(base),
            root: true,
            ..BoxSpec::default()
        };
        let held = self.hold_scratch_box(files.id(), spec).await?;
        self.open_link(files.id()).await?;
        let settings =
            BoxSettings { host_ports: host_ports(&egress_of(&build).openings), ..Default::default() };
        Ok(Workshop { held, settings, progress: progress.clone(), _files: files })
    }

    /// `None` unless it is the box of a build.
    pub(crate) async fn grant_of_build(&self, box_id: &str) -> Result<Option<Grant>> {
        let Ok(id) = box_id.parse::<BoxId>() else { return Ok(None) };
        let build = self.store.read().live_image_build(&id).await?;
        Ok(build.map(|build| Grant { egress: Some(egress_of(&build)), ..Grant::default() }))
    }
}

fn egress_of(build: &ImageBuildRow) -> Egress {
    let hosts = || build.hosts.split_whitespace().map(str::to_owned);
    let rule = |host| EgressRule { id: "build".into(), host, scope: "build".into(), ..EgressRule::default() };
    Egress {
        mode: EgressMode::Closed.into(),
        rules: hosts().map(rule).collect(),
        openings: hosts().filter(|_| build.is_private).collect(),
        ..Egress::default()
    }
}

impl Workshop {
    pub(super) async fn has(&self, programs: &[&str]) -> Result<bool> {
        Ok(self.outcome_of("check", programs, &Reporter::default()).await?.is_none())
    }

    /// Runs one stage of the script. If that fails, `blame` gets what it said.
    pub(super) async fn run(
        &self,
        stage: &str,
        arguments: &[&str],
        blame: impl FnOnce(String) -> BuildError,
    ) -> Result<()> {
        self.outcome_of(stage, arguments, &self.progress)
            .await?
            .map_or(Ok(()), |said| Err(blame(said).into()))
    }

    /// The box's root as a tar archive, which ends with an error unless it is whole.
    pub(super) fn pack(&self) -> BoxStream<'_, Result<Bytes>> {
        Box::pin(async_stream::try_stream! {
            let mut program = self.start("pack", &[]).await?;
            let (mut errors, mut transcript) = (Lines::default(), Transcript::default());
            loop {
                match program.next(&self.held).await? {
                    Output::Stdout(bytes) => yield bytes,
                    Output::Stderr(bytes) => {
                        errors.push(&bytes).iter().for_each(|line| transcript.read(line, &self.progress));
                    }
                    Output::Exit { exit_code: 0, .. } => break,
                    Output::Exit { note, .. } => {
                        Err(BuildError::Packing(note.unwrap_or_else(|| transcript.complaint())))?;
                    }
                }
            }
        })
    }

    /// `None` if the stage has succeeded, or else what it said.
    async fn outcome_of(
        &self,
        stage: &str,
        arguments: &[&str],
        progress: &Reporter,
    ) -> Result<Option<String>> {
        let mut program = self.start(stage, arguments).await?;
        let (mut stdout, mut stderr, mut transcript) =
            (Lines::default(), Lines::default(), Transcript::default());
        loop {
            let lines = match program.next(&self.held).await? {
                Output::Stdout(bytes) => stdout.push(&bytes),
                Output::Stderr(bytes) => stderr.push(&bytes),
                Output::Exit { exit_code, note } => {
                    stdout
                        .take()
                        .iter()
                        .chain(&stderr.take())
                        .for_each(|line| transcript.read(line, progress));
                    return Ok((exit_code != 0).then(|| note.unwrap_or_else(|| transcript.complaint())));
                }
            };
            lines.iter().for_each(|line| transcript.read(line, progress));
        }
    }

    async fn start(&self, stage: &str, arguments: &[&str]) -> Result<Program> {
        let command =
            ["sh", "-c", SCRIPT, "build", stage].iter().chain(arguments).map(|&it| it.to_owned()).collect();
        let start = ExecStart { command, settings: Some(self.settings.clone()), ..ExecStart::default() };
        self.held.start_program(start, stream::empty(), Connection::Dedicated).await
    }
}
