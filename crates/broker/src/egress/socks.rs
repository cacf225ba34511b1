//! The opening of a SOCKS5 connection (RFC 1928). Only its CONNECT command is served.

use std::io;
use std::net::IpAddr;

use http::StatusCode;
use rowhouse_contract::hosts::{Host, Target};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use super::session::{HEADER_TIME, Session};
use super::tunnel::Tunnel;
use crate::stream::Stream;

pub(super) const VERSION: u8 = 5;

const NO_AUTHENTICATION: u8 = 0;
const NO_ACCEPTABLE_METHOD: u8 = 0xff;
const CONNECT: u8 = 1;

const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reply {
    Succeeded = 0,
    NotAllowed = 2,
    HostUnreachable = 4,
    CommandNotSupported = 7,
    AddressNotSupported = 8,
}

impl Session {
    /// `None` once the box has been told that it gets no tunnel.
    pub(super) async fn greet(&self, stream: &mut Stream) -> io::Result<Option<Tunnel>> {
        let request = timeout(HEADER_TIME, async {
            stream.read_u8().await?;
            if !counted_bytes(stream).await?.contains(&NO_AUTHENTICATION) {
                stream.write_all(&[VERSION, NO_ACCEPTABLE_METHOD]).await?;
                return Err(io::ErrorKind::Unsupported.into());
            }
            stream.write_all(&[VERSION, NO_AUTHENTICATION]).await?;
            read_request(stream).await
        });
        let tunnel = match request.await?? {
            Err(reply) => Err(reply),
            Ok(target) => tokio::select! {
                // Nobody should be kept at an approval for a program that has given up.
                Err(hung_up) = stream.peek(1) => return Err(hung_up),
                tunnel = self.open(target) => tunnel.map_err(|refusal| match refusal.status {
                    StatusCode::FORBIDDEN => Reply::NotAllowed,
                    _ => Reply::HostUnreachable,
                }),
            },
        };
        let reply = tunnel.as_ref().map_or_else(|reply| *reply, |_| Reply::Succeeded);
        // The address that the broker dialled from is none of a box's business.
        stream.write_all(&[VERSION, reply as u8, 0, IPV4, 0, 0, 0, 0, 0, 0]).await?;
        Ok(tunnel.ok())
    }
}

pub(super) async fn read_request(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Result<Target, Reply>> {
    let [version, command, _reserved, kind] = array(stream).await?;
    let host: Option<Host> = match kind {
        IPV4 => Some(IpAddr::from(array::<4>(stream).await?).into()),
        IPV6 => Some(IpAddr::from(array::<16>(stream).await?).into()),
        NAME => String::from_utf8(counted_bytes(stream).await?).ok().and_then(|name| name.parse().ok()),
        _ => return Ok(Err(Reply::AddressNotSupported)),
    };
    let port = stream.read_u16().await?;
    Ok(match host {
        _ if (version, command) != (VERSION, CONNECT) => Err(Reply::CommandNotSupported),
        Some(host) if port != 0 => Ok(Target { host, port }),
        _ => Err(Reply::AddressNotSupported),
    })
}

async fn array<const N: usize>(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).await.map(|_| bytes)
}

/// A length in one byte, and then that many.
async fn counted_bytes(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await.map(|_| bytes)
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(bytes: &[u8]) -> Option<Result<String, Reply>> {
        block_on(read_request(&mut &*bytes)).ok().map(|request| request.map(|target| target.to_string()))
    }

    #[test]
    fn each_kind_of_address_is_read_into_its_normal_form() {
        assert_eq!(read(b"\x05\x01\0\x03\x0cEXAMPLE.com.\x01\xbb"), Some(Ok("example.com:443".into())));
        assert_eq!(read(b"\x05\x01\0\x01\x0a\0\0\x01\0\x50"), Some(Ok("10.0.0.1:80".into())));
        let mapped = b"\x05\x01\0\x04\0\0\0\0\0\0\0\0\0\0\xff\xff\x0a\0\0\x01\0\x50";
        assert_eq!(read(mapped), Some(Ok("10.0.0.1:80".into())));
        assert_eq!(read(b"\x05\x03\0\x01\x0a\0\0\x01\0\x50"), Some(Err(Reply::CommandNotSupported)));
        assert_eq!(read(b"\x05\x01\0\x03\x03a\0b\0\x50"), Some(Err(Reply::AddressNotSupported)));
        assert_eq!(read(b"\x05\x01\0\x03\x0cexample"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_request_is_refused_or_names_a_normal_target(kind in 0..6_u8, rest in "[\\x00-\\x09a.:1]{0,24}") {
            if let Some(Ok(target)) = read(&[&[VERSION, CONNECT, 0, kind], rest.as_bytes()].concat()) {
                prop_assert_eq!(Target::parse(&target, None).unwrap().to_string(), target);
            }
        }
    }
}
