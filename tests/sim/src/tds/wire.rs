//! TDS packets, and the TLS handshake that travels inside them.

use std::io::{self, Read, Write};
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::rustls::server::Acceptor;
use tokio_rustls::rustls::{CipherSuite, ServerConfig, ServerConnection};

use crate::net::Stream;

pub const BATCH: u8 = 0x01;
pub const RPC: u8 = 0x03;
pub const REPLY: u8 = 0x04;
pub const ATTENTION: u8 = 0x06;
pub const LOGIN: u8 = 0x10;
pub const PRELOGIN: u8 = 0x12;
const HEADER: usize = 8;

pub struct Wire {
    stream: Stream,
    tls: Option<ServerConnection>,
    /// Decrypted, and not yet a whole packet.
    inbox: Vec<u8>,
    message: Vec<u8>,
    /// The part of a reply that does not fill a packet yet.
    outbox: Vec<u8>,
    pub packet_size: usize,
}

impl Wire {
    pub fn new(stream: Stream) -> Self {
        Self { stream, tls: None, inbox: Vec::new(), message: Vec::new(), outbox: Vec::new(), packet_size: 4096 }
    }

    /// A whole message, put together from its packets. Safe to cancel.
    pub async fn receive(&mut self) -> io::Result<(u8, Vec<u8>)> {
        loop {
            while let [kind, status, high, low, ..] = self.inbox[..] {
                let length = usize::from(u16::from_be_bytes([high, low]));
                if length < HEADER || length > self.packet_size {
                    return Err(io::Error::other("a packet of the wrong size"));
                }
                if self.inbox.len() < length {
                    break;
                }
                self.message.extend(self.inbox.drain(..length).skip(HEADER));
                if status & 1 == 1 {
                    return Ok((kind, std::mem::take(&mut self.message)));
                }
            }
            let mut buffer = [0; 4096];
            let length = self.stream.read(&mut buffer).await?;
            let mut fresh = &buffer[..length];
            match &mut self.tls {
                _ if length == 0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                None => self.inbox.extend(fresh),
                Some(tls) => {
                    while !fresh.is_empty() && tls.read_tls(&mut fresh)? > 0 {
                        tls.process_new_packets().map_err(io::Error::other)?;
                        let _ = tls.reader().read_to_end(&mut self.inbox);
                    }
                }
            }
        }
    }

    /// Says whether the client offered TLS 1.3.
    pub async fn secure(&mut self, config: Arc<ServerConfig>) -> io::Result<bool> {
        let mut offered_tls13 = false;
        let mut tls = ServerConnection::new(config).map_err(io::Error::other)?;
        tls.set_buffer_limit(None);
        while tls.is_handshaking() {
            let (PRELOGIN, flight) = self.receive().await? else {
                return Err(io::Error::other("encryption is required"));
            };
            let mut hello = Acceptor::default();
            if hello.read_tls(&mut &flight[..]).is_ok()
                && let Ok(Some(accepted)) = hello.accept()
            {
                offered_tls13 =
                    accepted.client_hello().cipher_suites().contains(&CipherSuite::TLS13_AES_128_GCM_SHA256);
            }
            let (mut flight, mut answer) = (&flight[..], Vec::new());
            while !flight.is_empty() && tls.read_tls(&mut flight)? > 0 {
                tls.process_new_packets().map_err(io::Error::other)?;
            }
            while tls.wants_write() {
                tls.write_tls(&mut answer)?;
            }
            if !answer.is_empty() {
                self.send(PRELOGIN, &answer, true).await?;
            }
        }
        self.tls = Some(tls);
        Ok(offered_tls13)
    }

    /// Packets are cut wherever they fill, in the middle of a row or of a value.
    pub async fn send(&mut self, kind: u8, bytes: &[u8], ends: bool) -> io::Result<()> {
        self.outbox.extend(bytes);
        let (room, mut sent, mut packets) = (self.packet_size - HEADER, 0, Vec::new());
        loop {
            let last = self.outbox.len() - sent <= room;
            if last && !ends {
                break;
            }
            let payload = &self.outbox[sent..(sent + room).min(self.outbox.len())];
            let [high, low] = ((payload.len() + HEADER) as u16).to_be_bytes();
            packets.extend([kind, u8::from(last), high, low, 0, 51, 1, 0]);
            packets.extend(payload);
            sent += payload.len();
            if last {
                break;
            }
        }
        self.outbox.drain(..sent);
        if let Some(tls) = &mut self.tls {
            tls.writer().write_all(&std::mem::take(&mut packets))?;
            while tls.wants_write() {
                tls.write_tls(&mut packets)?;
            }
        }
        self.stream.write_all(&packets).await
    }
}
