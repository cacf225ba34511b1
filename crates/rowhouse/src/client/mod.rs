//! The commands that talk to a running server. They use the public REST API and nothing else.

mod accounts;
mod agents;
mod announce;
mod api;
mod approvals;
mod attach;
mod attachments;
mod audit;
mod backups;
mod boxes;
mod briefing;
mod budgets;
mod chat;
mod checkpoints;
mod commissions;
mod connection;
mod connectors;
mod conversations;
mod copy;
mod egress;
mod evaluations;
mod generations;
mod guardian;
mod held;
mod images;
mod inbox;
mod input;
mod instructions;
mod isolation;
mod library;
mod login;
mod mcp;
mod memory;
mod models;
mod operations;
mod orgs;
mod output;
mod policies;
mod previews;
mod projects;
mod proposals;
mod providers;
mod push;
mod quotas;
mod room_chat;
mod rooms;
mod schedules;
mod scope;
mod screen;
mod secrets;
mod shares;
mod sign_in;
mod sse;
mod ssh;
mod telegram;
mod terminal;
mod threads;
mod times;
mod triggers;
mod web_search;
mod workbench;
mod workflows;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};

use self::api::Api;
pub(crate) use self::connection::is_loopback;
pub(crate) use self::images::{Source as ImageSource, ensure_default as ensure_default_image};
pub(crate) use self::input::secret as read_secret;
use self::output::{OutputClosed, Printer};
pub(crate) use self::output::{harmless, revealed};

/// What a shell reports for a program whose reader has gone.
const BROKEN_PIPE: u8 = 141;

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    SignedIn(Box<SignedIn>),
    /// Have your agent do things at set times
    #[command(subcommand)]
    Schedule(schedules::Command),
    /// Sign in to a server, and remember it for later commands
    Login(login::Login),
    /// Revoke and forget what `login` saved
    Logout,
}

#[derive(Subcommand)]
pub(crate) enum SignedIn {
    /// Talk to your agent: one turn with MESSAGE, interactively without
    Chat(chat::Chat),
    /// Run a command in your box, or in a room
    Exec(attach::Exec),
    /// Open a terminal in your box, or in a room
    Shell(attach::Shell),
    /// Serve your box's tools to an MCP client on stdio, or manage the clients that you have let in
    Mcp(mcp::Mcp),
    /// List and close your terminals in the workbench, or stop it
    Workbench(workbench::Workbench),
    /// Add, list and remove the public keys with which you sign in over SSH
    #[command(subcommand)]
    SshKey(ssh::KeyCommand),
    /// Print SSH's configuration for the workbench, its rooms and your boxes
    SshConfig(ssh::Config),
    /// Copy files to or from your box
    Cp(copy::Cp),
    /// List and handle all that needs you: approvals, reminders, results and failures
    Inbox(inbox::Inbox),
    /// Set a reminder
    Remind(inbox::Remind),
    /// Show, set or stop your morning briefing
    Briefing(briefing::Briefing),
    /// List, read and delete your conversations
    #[command(subcommand)]
    Conversation(conversations::Command),
    /// List, save and delete the files in your conversations
    #[command(subcommand)]
    Attachment(attachments::Command),
    /// Keep a folder, instructions, memory and conversations together
    #[command(subcommand)]
    Project(projects::Command),
    /// Work with your team and its agents in a shared folder
    #[command(subcommand)]
    Room(rooms::Command),
    /// Try something on a branch of a room, with a side chat
    #[command(subcommand)]
    Thread(threads::Command),
    /// Run dev servers, and open them in a browser
    Preview(previews::Preview),
    /// Start, stop and take a picture of your box's desktop
    #[command(subcommand)]
    Screen(screen::Command),
    /// Read, change and share what your agents remember
    #[command(subcommand)]
    Memory(memory::Command),
    /// List, stop, restart and reset boxes, and save and restore their files
    #[command(subcommand)]
    Box(boxes::Command),
    /// Follow and cancel slow work, such as a checkpoint or the build of an image
    #[command(subcommand)]
    Operation(operations::Command),
    /// Tell agents how to work: for yourself, an agent, the team or the org
    #[command(subcommand)]
    Instructions(instructions::Command),
    /// Give agents skills, and accept those that they draft
    #[command(subcommand)]
    Skill(library::SkillCommand),
    /// Put read-only files in boxes
    #[command(subcommand)]
    Shared(library::SharedCommand),
    /// Choose where boxes may go, and see where they went
    #[command(subcommand)]
    Egress(egress::Command),
    /// Choose the service through which agents search the web
    #[command(subcommand)]
    WebSearch(web_search::Command),
    /// Link your Telegram account, or set the org's bot
    #[command(subcommand)]
    Telegram(telegram::Command),
    /// Store credentials that boxes can use and cannot read
    #[command(subcommand)]
    Secret(secrets::Command),
    /// Show or set the name and address in your boxes' git commits
    GitIdentity(secrets::GitIdentity),
    /// Show or set the time zone of your schedules and reminders
    TimeZone(schedules::TimeZoneCommand),
    /// Give agents the tools of MCP servers
    #[command(subcommand)]
    Connector(connectors::Command),
    /// Choose what is allowed, what is asked for, and what is denied
    #[command(subcommand)]
    Policy(policies::Command),
    /// Decide what boxes have asked for
    #[command(subcommand)]
    Approval(approvals::Command),
    /// See which boxes have read untrusted content, and say what they may send all the same
    #[command(subcommand)]
    Guardian(guardian::Command),
    /// Let others read a conversation or watch your screen, by a link
    #[command(subcommand)]
    Share(shares::Command),
    /// Activate workflows, run them, and follow their runs
    #[command(subcommand)]
    Workflow(workflows::Command),
    /// Start runs from other programs, by a secret URL
    #[command(subcommand)]
    Trigger(triggers::Command),
    /// Have the Optimizer review your history and propose changes
    Optimize(proposals::Optimize),
    /// Read, accept, dismiss and undo the Optimizer's proposals
    #[command(subcommand)]
    Proposal(proposals::Command),
    /// List and test the devices that are sent notifications
    #[command(subcommand)]
    Push(push::Command),
    /// Have the Builder make a tested workflow, skill or agent from a sentence
    Build(commissions::Build),
    /// Follow, answer and approve what you have asked the Builder for
    #[command(subcommand)]
    Commission(commissions::Command),
    /// Run a suite of cases on an agent, a skill or a workflow, and succeed only if all pass
    Eval(evaluations::Eval),
    /// Look at the results of earlier evaluations
    #[command(subcommand)]
    Evaluation(evaluations::Command),
    /// Keep suites of cases, and make a case of a past turn
    #[command(subcommand)]
    Suite(evaluations::SuiteCommand),
    /// Define the team's agents
    #[command(subcommand)]
    Agent(agents::Command),
    /// Add the images that agents run on
    #[command(subcommand)]
    Image(images::Command),
    /// Connect model providers
    #[command(subcommand)]
    Provider(providers::Command),
    /// List models and choose the default one
    #[command(subcommand)]
    Model(models::Command),
    /// Invite and manage members
    #[command(subcommand)]
    Member(accounts::MemberCommand),
    /// Manage your API tokens
    #[command(subcommand)]
    Token(accounts::TokenCommand),
    #[command(flatten)]
    SignIn(sign_in::Command),
    #[command(flatten)]
    Org(orgs::Command),
    #[command(flatten)]
    Generation(generations::Command),
    #[command(flatten)]
    Backup(backups::Command),
    /// Cap the tokens or money that model calls may use
    #[command(subcommand)]
    Budget(budgets::Command),
    /// Limit disk, turns and requests, and choose how long records are kept
    #[command(subcommand)]
    Quota(quotas::Command),
    /// Show how the team is doing (for admins)
    Overview,
    /// Show model calls, tokens and cost by day
    Usage(boxes::Usage),
    /// Search, export and verify the audit log
    Audit(audit::Audit),
    /// Replace the master key
    #[command(subcommand)]
    Key(audit::KeyCommand),
    /// Show who you are, and on which server
    Whoami,
    /// Change your password: at prompts, or the current and the new one on two lines of stdin
    Password,
}

#[derive(Args, Default)]
pub(crate) struct Options {
    /// Print results as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// The org, if you are in several
    #[arg(long, global = true, value_name = "NAME")]
    org: Option<String>,
    /// The team, if you are in several
    #[arg(long, global = true, value_name = "NAME")]
    team: Option<String>,
    /// The agent [default: `assistant`, or the only one]
    #[arg(long, global = true, value_name = "NAME")]
    agent: Option<String>,
}

pub(crate) fn run(command: Command, options: Options, data: Option<PathBuf>) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    match runtime.block_on(dispatch(command, &options, data.as_deref())) {
        Err(error) if error.is::<OutputClosed>() => Ok(BROKEN_PIPE.into()),
        result => result,
    }
}

async fn dispatch(command: Command, options: &Options, data: Option<&Path>) -> Result<ExitCode> {
    let out = Printer { json: options.json };
    let connect = || anyhow::Ok(Api::new(connection::find(data)?, options)?.beside(data));
    match command {
        Command::SignedIn(command) => return command.run(&connect()?, out).await,
        Command::Schedule(schedules::Command::Served(command)) => command.run(&connect()?, out).await?,
        Command::Schedule(schedules::Command::Preview(preview)) => preview.run(out)?,
        Command::Login(login) => login.run(options, data, out).await?,
        Command::Logout => login::logout(options).await?,
    }
    Ok(ExitCode::SUCCESS)
}

impl SignedIn {
    async fn run(self, api: &Api, out: Printer) -> Result<ExitCode> {
        match self {
            Self::Chat(chat) => return chat.run(api, out).await,
            Self::Exec(exec) => return exec.run(api, out).await,
            Self::Shell(shell) => return shell.run(api).await,
            Self::Generation(command) => return command.run(api, out).await,
            Self::Mcp(mcp) => mcp.run(api, out).await?,
            Self::Workbench(workbench) => workbench.run(api, out).await?,
            Self::SshKey(command) => command.run(api, out).await?,
            Self::SshConfig(config) => config.run(api, out).await?,
            Self::Cp(copy) => copy.run(api, out).await?,
            Self::Build(build) => build.run(api, out).await?,
            Self::Commission(command) => command.run(api, out).await?,
            Self::Inbox(inbox) => inbox.run(api, out).await?,
            Self::Remind(remind) => remind.run(api, out).await?,
            Self::Briefing(briefing) => briefing.run(api, out).await?,
            Self::Conversation(command) => command.run(api, out).await?,
            Self::Attachment(command) => command.run(api, out).await?,
            Self::Telegram(command) => command.run(api, out).await?,
            Self::WebSearch(command) => command.run(api, out).await?,
            Self::Project(command) => command.run(api, out).await?,
            Self::Room(command) => command.run(api, out).await?,
            Self::Thread(command) => command.run(api, out).await?,
            Self::Preview(preview) => preview.run(api, out).await?,
            Self::Screen(command) => command.run(api, out).await?,
            Self::Memory(command) => command.run(api, out).await?,
            Self::Box(command) => command.run(api, out).await?,
            Self::Operation(command) => command.run(api, out).await?,
            Self::Instructions(command) => command.run(api, out).await?,
            Self::Skill(command) => command.run(api, out).await?,
            Self::Shared(command) => command.run(api, out).await?,
            Self::Egress(command) => command.run(api, out).await?,
            Self::Secret(command) => command.run(api, out).await?,
            Self::GitIdentity(identity) => identity.run(api, out).await?,
            Self::TimeZone(command) => command.run(api, out).await?,
            Self::Connector(command) => command.run(api, out).await?,
            Self::Policy(command) => command.run(api, out).await?,
            Self::Approval(command) => command.run(api, out).await?,
            Self::Guardian(command) => command.run(api, out).await?,
            Self::Share(command) => command.run(api, out).await?,
            Self::Workflow(command) => command.run(api, out).await?,
            Self::Trigger(command) => command.run(api, out).await?,
            Self::Optimize(optimize) => optimize.run(api, out).await?,
            Self::Proposal(command) => command.run(api, out).await?,
            Self::Push(command) => command.run(api, out).await?,
            Self::Eval(command) => command.run(api, out).await?,
            Self::Evaluation(command) => command.run(api, out).await?,
            Self::Suite(command) => command.run(api, out).await?,
            Self::Agent(command) => command.run(api, out).await?,
            Self::Image(command) => command.run(api, out).await?,
            Self::Provider(command) => command.run(api, out).await?,
            Self::Model(command) => command.run(api, out).await?,
            Self::Member(command) => command.run(api, out).await?,
            Self::Token(command) => command.run(api, out).await?,
            Self::SignIn(command) => command.run(api, out).await?,
            Self::Org(command) => command.run(api, out).await?,
            Self::Backup(command) => command.run(api, out).await?,
            Self::Budget(command) => command.run(api, out).await?,
            Self::Quota(command) => command.run(api, out).await?,
            Self::Overview => boxes::overview(api, out).await?,
            Self::Usage(usage) => usage.run(api, out).await?,
            Self::Audit(audit) => audit.run(api, out).await?,
            Self::Key(command) => command.run(api, out).await?,
            Self::Password => login::change_password(api).await?,
            Self::Whoami => login::whoami(api, out).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
