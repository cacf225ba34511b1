//! A real `rowhouse up`, on a free port and a folder of its own.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal};
use serde_json::Value;
use tempfile::TempDir;

use crate::client::Client;
use crate::model::{ScriptedModel, Wire};
use crate::postgres::{self, OwnDatabase};
use crate::{planted, processes};

/// The account of a stack that root starts as an ordinary user.
const ORDINARY_USER: u32 = 65_529;

/// The binary under test: `$ROWHOUSE_BIN`, or the one that Cargo built beside this test.
pub fn binary() -> PathBuf {
    std::env::var_os("ROWHOUSE_BIN").map(PathBuf::from).unwrap_or_else(|| {
        let test = std::env::current_exe().expect("a test knows its own path");
        test.ancestors().nth(2).expect("tests are in target/PROFILE/deps").join("rowhouse")
    })
}

/// How to start a stack.
pub struct Plan {
    scratch: TempDir,
    binary: PathBuf,
    data: PathBuf,
    arguments: Vec<OsString>,
    variables: Vec<(String, OsString)>,
    user: Option<u32>,
    /// Pairs of a file or folder and the place where the stack has it.
    mounts: Vec<PathBuf>,
    /// A PostgreSQL URL, or `None` for SQLite.
    database: Option<String>,
    own_database: Option<OwnDatabase>,
}

impl Plan {
    /// Adds arguments of `up`.
    pub fn args<const N: usize>(mut self, arguments: [&str; N]) -> Self {
        self.arguments.extend(arguments.map(OsString::from));
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    /// Has it run on the PostgreSQL database with that URL.
    pub fn database(self, url: &str) -> Self {
        Self { database: Some(url.to_owned()), own_database: None, ..self }
    }

    /// Has it run on SQLite, even when the other stacks run on PostgreSQL.
    pub fn sqlite(self) -> Self {
        Self { database: None, own_database: None, ..self }
    }

    /// Has `up` see `from` at `at`, which must exist, in a mount namespace of its own. It takes root.
    pub fn mount(mut self, from: impl Into<PathBuf>, at: impl Into<PathBuf>) -> Self {
        self.mounts.extend([from.into(), at.into()]);
        self
    }

    /// A relative path is in the stack's scratch folder, which only its owner can enter.
    pub fn data(mut self, path: impl AsRef<Path>) -> Self {
        self.data = self.scratch.path().join(path);
        self
    }

    /// Runs a copy of the binary that only its owner may read or run.
    pub fn private_binary(mut self) -> Self {
        let copy = self.scratch.path().join("rowhouse");
        // Another program copies it: a file that we held open could leak into a parallel test's fork, and
        // could not be run until that let go of it.
        let copied = Command::new("install").args(["-m", "700"]).args([&self.binary, &copy]).status();
        assert!(copied.expect("`install` runs").success());
        self.binary = copy;
        self
    }

    /// Starts it as an ordinary user, even when root runs the tests.
    pub fn unprivileged(mut self) -> Self {
        if processes::is_root() {
            self = self.private_binary();
            self.user = Some(ORDINARY_USER);
            for path in [self.scratch.path(), &self.binary] {
                std::os::unix::fs::chown(path, self.user, self.user).expect("root may give files away");
            }
        }
        self
    }

    pub fn data_path(&self) -> &Path {
        &self.data
    }

    /// The binary as this stack's user, with a home of its own and none of the tester's settings.
    pub fn bare_command(&self) -> Command {
        self.as_its_user(Command::new(&self.binary))
    }

    fn as_its_user(&self, mut command: Command) -> Command {
        command.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", self.scratch.path());
        command.current_dir(self.scratch.path()).stdin(Stdio::null());
        match self.user {
            Some(user) => command.uid(user).gid(user),
            // The way to the user's systemd, from which `up` gets a cgroup under v2.
            None => command.envs(std::env::vars_os().filter(|(name, _)| name == "XDG_RUNTIME_DIR")),
        };
        command
    }

    /// `rowhouse up` as planned, for a test that expects it to fail.
    pub fn up_command(&self) -> Command {
        let mut command = self.bare_command();
        if !self.mounts.is_empty() {
            let script =
                r#"while [ "$1" != -- ]; do mount --bind "$1" "$2" || exit; shift 2; done; shift; exec "$@""#;
            command = self.as_its_user(Command::new("unshare"));
            command
                .args(["--mount", "sh", "-c", script, "sh"])
                .args(&self.mounts)
                .arg("--")
                .arg(&self.binary);
        }
        command.arg("up").arg("--data").arg(&self.data).args(&self.arguments);
        command.envs(self.database.iter().map(|url| ("ROWHOUSE_DATABASE", url)));
        // Most tests count the model's calls, or queue its replies.
        command.env("ROWHOUSE_MODEL_TITLES", "false");
        command.env("ROWHOUSE_LISTEN", "127.0.0.1:0").envs(self.variables.iter().cloned());
        command
    }

    /// `rowhouse restore`, into the data folder and the database that are planned.
    pub fn restore_command(&self, file: &Path) -> Command {
        let mut command = self.bare_command();
        command.arg("restore").arg(file).arg("--data").arg(&self.data);
        command.envs(self.database.iter().map(|url| ("ROWHOUSE_DATABASE", url)));
        command.envs(self.variables.iter().cloned());
        command
    }

    pub async fn start(self) -> Stack {
        let command = self.up_command();
        self.start_with(command).await
    }

    /// Starts it with a command that ends up as [`Self::up_command`] does.
    pub async fn start_with(self, command: Command) -> Stack {
        let up = Up::start(&self, command).await;
        Stack { up, plan: self }
    }

    fn log_path(&self) -> PathBuf {
        self.scratch.path().join("up.log")
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log_path()).unwrap_or_default()).into_owned()
    }
}

/// One run of `up`.
struct Up {
    child: Child,
    printed: String,
    url: String,
    token: String,
}

impl Up {
    async fn start(plan: &Plan, mut command: Command) -> Self {
        let log = File::options().append(true).create(true).open(plan.log_path()).expect("a log file");
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().expect("the binary is built");
        let stdout = BufReader::new(child.stdout.take().expect("stdout is piped"));
        // `up` bounds its own start, and then either prints an address or exits.
        let address = tokio::task::spawn_blocking(move || {
            let words = stdout.lines().map_while(Result::ok);
            words.filter_map(|line| Some(line[line.find("http")?..].to_owned())).next()
        });
        let Some(printed) = address.await.expect("reading does not panic") else {
            panic!("`up` ended with {:?}:\n{}", child.wait(), plan.log());
        };
        let access = fs::read(plan.data.join("run/operator.json")).expect("`up` publishes its address");
        let access: Value = serde_json::from_slice(&access).expect("as JSON");
        let field = |name: &str| access[name].as_str().expect("with a url and a token").to_owned();
        Self { child, printed, url: field("url"), token: field("token") }
    }

    fn end(&mut self, signal: Signal) -> ExitStatus {
        if let Ok(None) = self.child.try_wait() {
            _ = rustix::process::kill_process(Pid::from_child(&self.child), signal);
        }
        self.child.wait().expect("`up` is our child")
    }
}

/// Dropping it stops it. If the test is failing, its log is printed; if not, it is searched for planted secrets.
pub struct Stack {
    up: Up,
    plan: Plan,
}

impl Stack {
    pub fn plan() -> Plan {
        let scratch = tempfile::Builder::new().prefix("rowhouse-").tempdir().expect("a scratch folder");
        fs::set_permissions(scratch.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .expect("it is ours");
        let data = scratch.path().join("data");
        let own_database = OwnDatabase::if_asked_for();
        Plan {
            scratch,
            binary: binary(),
            data,
            arguments: Vec::new(),
            variables: Vec::new(),
            user: None,
            mounts: Vec::new(),
            database: own_database.as_ref().map(OwnDatabase::url),
            own_database,
        }
    }

    pub async fn start() -> Self {
        Self::plan().start().await
    }

    /// Such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.up.url
    }

    /// The link that `up` printed.
    pub fn link(&self) -> &str {
        &self.up.printed
    }

    pub fn data(&self) -> &Path {
        &self.plan.data
    }

    /// The home and working directory of [`Self::command`].
    pub fn scratch(&self) -> &Path {
        self.plan.scratch.path()
    }

    /// The URL of its database, if that is on PostgreSQL.
    pub fn postgres(&self) -> Option<&str> {
        self.plan.database.as_deref()
    }

    /// All that is in its database, for searching: SQLite's files, or a dump of PostgreSQL.
    pub fn stored(&self) -> String {
        let files = || {
            let read = |name| fs::read(self.data().join("edge").join(name)).unwrap_or_default();
            String::from_utf8_lossy(&["rowhouse.db", "rowhouse.db-wal"].map(read).concat()).into_owned()
        };
        self.postgres().map_or_else(files, postgres::dump)
    }

    /// Has it run on that database from its next start.
    pub fn set_database(&mut self, url: Option<&str>) {
        self.plan.database = url.map(str::to_owned);
    }

    pub fn as_planned(&self) -> &Plan {
        &self.plan
    }

    /// What all of its processes have logged.
    pub fn log(&self) -> String {
        self.plan.log()
    }

    pub fn operator(&self) -> Client {
        Client::new(self.url(), Some(&self.up.token))
    }

    pub fn nobody(&self) -> Client {
        Client::new(self.url(), None)
    }

    /// The command-line client, as the operator. [`Client::command`] is the same for any member.
    pub fn command(&self) -> Command {
        let mut command = self.plan.bare_command();
        command.env("ROWHOUSE_DATA", self.data());
        command
    }

    pub async fn add_member(&self, name: &str) -> Client {
        self.add_member_as(name, "member").await
    }

    pub async fn add_member_as(&self, name: &str, role: &str) -> Client {
        self.operator().add_member_as(name, role).await
    }

    pub async fn add_model(&self, model: &ScriptedModel, wire: Wire) {
        self.operator().add_model(model, wire).await;
    }

    pub async fn change_model(&self, change: serde_json::Value) {
        self.operator().change_model(change).await;
    }

    pub async fn set_agent(&self, change: Value) {
        self.operator().set_agent(change).await;
    }

    /// The id of `up` itself.
    pub fn pid(&self) -> u32 {
        self.up.child.id()
    }

    /// `up`, its services, and all that runs in native boxes.
    pub fn processes(&self) -> Vec<u32> {
        [vec![self.pid()], processes::descendants(self.pid())].concat()
    }

    /// The id of `edge`, `orchestrator`, `broker` or `watcher`, while it runs.
    pub fn service(&self, name: &str) -> Option<u32> {
        processes::children(self.pid())
            .into_iter()
            .find(|&pid| processes::arguments(pid).last().is_some_and(|last| last == name))
    }

    /// Sends `up` SIGTERM and waits for it.
    pub fn stop(&mut self) -> ExitStatus {
        self.up.end(Signal::TERM)
    }

    /// Sends `up` SIGKILL and waits for it.
    pub fn kill(&mut self) {
        self.up.end(Signal::KILL);
    }

    /// Stops it if it runs, and starts it on the same folder. It has a new port and operator token then; see
    /// [`Client::on`].
    pub async fn restart(&mut self) {
        self.restart_with(self.plan.up_command()).await;
    }

    /// The same for a stack from [`Plan::start_with`].
    pub async fn restart_with(&mut self, command: Command) {
        self.stop();
        self.up = Up::start(&self.plan, command).await;
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        self.stop();
        if std::thread::panicking() {
            eprintln!("The log of `rowhouse up`:\n{}", self.log());
            return;
        }
        assert!(!planted::is_in(self.log().as_bytes()), "a planted secret is in the log");
        let leaks = planted::files_with_one(self.data());
        assert!(leaks.is_empty(), "a planted secret is in {leaks:?}");
        if self.plan.own_database.is_some() {
            assert!(!planted::is_in(self.stored().as_bytes()), "a planted secret is in the database");
        }
    }
}
