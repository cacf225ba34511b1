//! A real PostgreSQL server, with a password and a folder of its own.

use std::fs::{self, File};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::process::{Pid, Signal};
use tempfile::TempDir;

use crate::ports::spare_port;
use crate::world::Authority;
use crate::{PLANTED, eventually, needs, processes};

/// With a server's URL in this variable, every [`crate::Stack`] gets a database of its own there.
pub const POSTGRES_VARIABLE: &str = "ROWHOUSE_TEST_POSTGRES";

/// The server refuses to run as root, and `initdb` as a user without a name. This is `nobody`.
const SERVER_USER: u32 = 65_534;

/// Unoptimised, SCRAM takes a while for each connection, so it is asked only of those with TLS.
const ADMISSIONS: &str = "local all postgres trust\nlocal all all password\n\
                          hostssl all all all scram-sha-256\nhost all all all password\n";

/// Dropping it stops it.
pub struct Postgres {
    folder: TempDir,
    address: SocketAddr,
    tls: bool,
    server: Option<Child>,
}

impl Postgres {
    /// Whether the test can go on. See [`needs`].
    #[must_use]
    pub fn is_installed() -> bool {
        needs("PostgreSQL 15 or later", programs().is_some())
    }

    pub async fn start() -> Self {
        Self::start_at(Ipv4Addr::LOCALHOST).await
    }

    /// For an address in a lab's own network.
    pub async fn start_at(address: impl Into<IpAddr>) -> Self {
        Self::new(address.into(), false).await
    }

    /// Its certificate is for `localhost` alone, from [`Self::authority_file`].
    pub async fn start_with_tls() -> Self {
        Self::new(Ipv4Addr::LOCALHOST.into(), true).await
    }

    async fn new(ip: IpAddr, tls: bool) -> Self {
        let folder = tempfile::Builder::new().prefix("postgres-").tempdir().expect("a scratch folder");
        fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o755)).expect("it is ours");
        let [_, _, key] = Authority::new().write_files("localhost", folder.path());
        if processes::is_root() {
            for path in [folder.path(), &key] {
                std::os::unix::fs::chown(path, Some(SERVER_USER), None).expect("root may give files away");
            }
        }
        let address = SocketAddr::new(ip, spare_port(ip));
        let mut this = Self { folder, address, tls, server: None };

        // A locale that sorts and folds letters otherwise than SQLite does, as most real servers have.
        let setup = "--pgdata=data --username=postgres --no-sync --encoding=UTF8 --locale=C \
                     --locale-provider=icu --icu-locale=en";
        output(this.as_server_user("initdb").args(setup.split_whitespace()));
        fs::write(this.folder.path().join("data/pg_hba.conf"), ADMISSIONS).expect("the folder is ours");
        this.start_again().await;
        this.as_superuser(&format!(
            "CREATE ROLE rowhouse LOGIN CREATEDB PASSWORD '{}'; \
             GRANT SET ON PARAMETER session_replication_role TO rowhouse",
            Self::password()
        ));
        this.as_superuser("CREATE DATABASE rowhouse OWNER rowhouse");
        this
    }

    /// It is planted, so a stack that shows it fails its test.
    pub fn password() -> String {
        format!("{PLANTED}-postgres")
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Of the database `rowhouse`, which starts empty, for its owner, who is no superuser.
    pub fn url(&self) -> String {
        format!("postgres://rowhouse:{}@{}/rowhouse", Self::password(), self.address)
    }

    /// The same through its Unix socket, which any network namespace reaches.
    pub fn socket_url(&self) -> String {
        let folder = self.folder.path().to_string_lossy().replace('/', "%2F");
        self.url().replace(&format!("@{}", self.address.ip()), &format!("@{folder}"))
    }

    pub fn authority_file(&self) -> PathBuf {
        self.folder.path().join("authority.pem")
    }

    /// Runs SQL in the database `rowhouse`, and returns a line for each row.
    pub fn sql(&self, sql: &str) -> String {
        psql(&self.socket_url(), sql)
    }

    /// SQL that makes its database again, as [`Self::load`] takes it.
    pub fn dump_with_schema(&self) -> String {
        let dump = output(program("pg_dump").args(["--no-owner", "--inserts", &self.socket_url()]));
        // Not every version of psql knows these commands.
        let is_sql = |line: &&str| !line.starts_with("\\restrict ") && !line.starts_with("\\unrestrict ");
        dump.split_inclusive('\n').filter(is_sql).collect()
    }

    pub fn load(&self, dump: &std::path::Path) {
        let options = ["--quiet", "--set=ON_ERROR_STOP=1", "--single-transaction", "--file"];
        output(program("psql").args(options).arg(dump).arg(self.socket_url()));
    }

    /// Prepares a statement in that database, and returns the types of its columns or else the server's complaint.
    pub fn column_types(&self, statement: &str) -> Result<Vec<String>, String> {
        let script = self.folder.path().join("describe.sql");
        fs::write(&script, format!("{statement} \\gdesc")).expect("the folder is ours");
        let options = ["--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1", "--file"];
        let ran = program("psql").args(options).arg(script).arg(self.socket_url()).output().expect("it runs");
        if !ran.status.success() {
            return Err(String::from_utf8_lossy(&ran.stderr).into_owned());
        }
        let columns = String::from_utf8_lossy(&ran.stdout);
        Ok(columns.lines().filter_map(|column| Some(column.rsplit_once('|')?.1.to_owned())).collect())
    }

    /// What it has logged since it last started.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join("log")).unwrap_or_default()).into_owned()
    }

    pub fn as_superuser(&self, sql: &str) -> String {
        psql(&self.superuser_url(), sql)
    }

    /// At once, as in a crash.
    pub fn stop(&mut self) {
        if let Some(mut server) = self.server.take() {
            _ = rustix::process::kill_process(Pid::from_child(&server), Signal::QUIT);
            _ = server.wait();
        }
    }

    /// On the same address, with all that was committed.
    pub async fn start_again(&mut self) {
        self.start_again_with(&[]).await;
    }

    /// `settings` are further arguments of the server, which overrule ours.
    pub async fn start_again_with(&mut self, settings: &[&str]) {
        self.stop();
        let (folder, mut command) = (self.folder.path(), self.as_server_user("postgres"));
        let log = File::create(folder.join("log")).expect("the folder is ours");
        command.args(["-D", "data", "-k"]).arg(folder).stderr(log);
        command.args(["-h", &self.address.ip().to_string(), "-p", &self.address.port().to_string()]);
        command.args(["--fsync=off", "--max_connections=300", "--shared_buffers=32MB"]);
        command.args(settings);
        if self.tls {
            command.args(["--ssl=on", "--ssl_cert_file=../certificate.pem", "--ssl_key_file=../key.pem"]);
        }
        let (url, server) = (self.superuser_url(), self.server.insert(command.spawn().expect("it runs")));
        eventually("PostgreSQL is ready", async || {
            let log = || fs::read_to_string(folder.join("log")).unwrap_or_default();
            assert!(matches!(server.try_wait(), Ok(None)), "PostgreSQL ended:\n{}", log());
            program("pg_isready").args(["--quiet", "--dbname", &url]).status().ok()?.success().then_some(())
        })
        .await;
    }

    /// Runs `pgbench` on the database `rowhouse`, and returns its report.
    pub fn pgbench(&self, arguments: &[&str]) -> String {
        output(program("pgbench").args(arguments).arg(self.url()))
    }

    fn superuser_url(&self) -> String {
        let (folder, port) = (self.folder.path().display(), self.address.port());
        format!("postgres:///postgres?user=postgres&host={folder}&port={port}")
    }

    fn as_server_user(&self, name: &str) -> Command {
        let mut command = program(name);
        command.current_dir(self.folder.path());
        if processes::is_root() {
            command.uid(SERVER_USER).gid(SERVER_USER);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

/// One stack's database on the server that [`POSTGRES_VARIABLE`] names.
pub(crate) struct OwnDatabase {
    server: String,
    name: String,
}

impl OwnDatabase {
    pub(crate) fn if_asked_for() -> Option<Self> {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let server = std::env::var(POSTGRES_VARIABLE).ok()?;
        let name = format!("stack_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        psql(&server, &format!("CREATE DATABASE {name}"));
        Some(Self { server, name })
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/{}", self.server.rsplit_once('/').expect("a URL that ends in a database").0, self.name)
    }
}

impl Drop for OwnDatabase {
    fn drop(&mut self) {
        let drop = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        _ = program("psql").args(["--quiet", "--command", &drop, &self.server]).output();
    }
}

/// Every row of the database with that URL.
pub(crate) fn dump(url: &str) -> String {
    output(program("pg_dump").args(["--data-only", url]))
}

fn psql(url: &str, sql: &str) -> String {
    output(program("psql").args(["--quiet", "--tuples-only", "--no-align", "--command", sql, url]))
}

fn output(command: &mut Command) -> String {
    let output = command.output().expect("PostgreSQL is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn program(name: &str) -> Command {
    let mut command = Command::new(programs().expect("PostgreSQL is installed").join(name));
    command.env_clear().stdin(Stdio::null());
    command
}

/// Debian keeps the server's programs off the `PATH`.
fn programs() -> Option<PathBuf> {
    let debians = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = debians.map(|version| version.path().join("bin")).chain(std::env::split_paths(&path));
    folders.filter(|folder| ["initdb", "pg_isready"].iter().all(|name| folder.join(name).is_file())).max()
}
