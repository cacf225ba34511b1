//! A way to PostgreSQL on which a commit can be made and its answer lost.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use rowhouse_testkit::{Postgres, eventually};

/// It has threads of its own, as a test blocks while its stack stops.
pub(super) struct Relay {
    pub(super) url: String,
    listener: TcpListener,
    /// The commits up to and with the one to lose, or 0.
    countdown: Arc<AtomicUsize>,
}

impl Relay {
    pub(super) fn to(server: &Postgres) -> Self {
        let (listener, address) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.address());
        let url = server.url().replace(&address.to_string(), &listener.local_addr().unwrap().to_string());
        let this = Self { url, listener: listener.try_clone().unwrap(), countdown: Arc::default() };
        let countdown = Arc::clone(&this.countdown);
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                let (Ok(server), countdown) = (TcpStream::connect(address), Arc::clone(&countdown)) else {
                    continue;
                };
                thread::spawn(move || join(&client, &server, &countdown));
            }
        });
        this
    }

    /// 1 is the next.
    pub(super) fn lose_answer(&self, to_commit: usize) {
        self.countdown.store(to_commit, SeqCst);
    }

    pub(super) async fn await_loss(&self) {
        eventually("a commit's answer is lost", async || (self.countdown.load(SeqCst) == 0).then_some(()))
            .await;
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        _ = rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Both);
    }
}

fn join(client: &TcpStream, server: &TcpStream, countdown: &AtomicUsize) {
    let is_doomed = AtomicBool::new(false);
    let watch = |sent: &[u8]| {
        if sent.ends_with(b"COMMIT\0")
            && countdown.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)) == Ok(1)
        {
            is_doomed.store(true, SeqCst);
        }
        true
    };
    thread::scope(|scope| {
        scope.spawn(|| pass(client, server, watch));
        pass(server, client, |_| !is_doomed.load(SeqCst));
    });
}

fn pass(mut from: &TcpStream, mut to: &TcpStream, may_pass: impl Fn(&[u8]) -> bool) {
    _ = to.set_nodelay(true);
    let mut buffer = [0; 16 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer)
        && may_pass(&buffer[..length])
        && to.write_all(&buffer[..length]).is_ok()
    {}
    _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
