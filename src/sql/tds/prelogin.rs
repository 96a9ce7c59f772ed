//! Makes the PRELOGIN exchange in tiberius's place.
//!
//! Fabric refuses a login whose PRELOGIN lacks a TRACEID, which tiberius cannot send, and may echo an empty one,
//! which tiberius cannot read. So we send our own on the bare socket, and give tiberius a stream that swallows
//! its PRELOGIN, replays a cleaned answer, and from then on passes bytes through.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, ReadBuf};
use tokio::net::TcpStream;
use uuid::Uuid;

const HEADER: usize = 8;
const PRELOGIN_PACKET: u8 = 0x12;
const REPLY_PACKET: u8 = 0x04;
const VERSION: u8 = 0;
const ENCRYPTION: u8 = 1;
const INSTANCE: u8 = 2;
const THREAD_ID: u8 = 3;
const MARS: u8 = 4;
const TRACE_ID: u8 = 5;
const FED_AUTH_REQUIRED: u8 = 6;
const NONCE: u8 = 7;
const TERMINATOR: u8 = 0xff;
const TLS_APPLICATION_DATA: u8 = 0x17;

pub struct Prelogged {
    socket: BufReader<TcpStream>,
    /// While any is left, tiberius is still at its own PRELOGIN.
    answer: Vec<u8>,
    /// Set once the TLS handshake is over. tiberius's errors do not say how far it came.
    pub encrypted: Arc<AtomicBool>,
}

pub async fn exchange(mut socket: TcpStream) -> io::Result<Prelogged> {
    let trace_id = [&Uuid::new_v4().as_bytes()[..], Uuid::new_v4().as_bytes(), &1_u32.to_le_bytes()].concat();
    let ours: [(u8, &[u8]); 7] = [
        (VERSION, &[18, 0, 0, 0, 0, 0]),
        (ENCRYPTION, &[1]),
        (INSTANCE, &[0]),
        (THREAD_ID, &[0; 4]),
        (MARS, &[0]),
        (TRACE_ID, &trace_id),
        (FED_AUTH_REQUIRED, &[1]),
    ];
    socket.write_all(&packet(PRELOGIN_PACKET, &ours)).await?;

    let malformed = || io::Error::new(io::ErrorKind::InvalidData, "the answer is not TDS");
    let mut header = [0; HEADER];
    socket.read_exact(&mut header).await?;
    let length = usize::from(u16::from_be_bytes([header[2], header[3]])).checked_sub(HEADER);
    let mut payload = vec![0; length.filter(|_| header[0] == REPLY_PACKET).ok_or_else(malformed)?];
    socket.read_exact(&mut payload).await?;
    let mut theirs = options(&payload).ok_or_else(malformed)?;
    theirs.retain(|&(option, value)| {
        matches!((option, value.len()), (VERSION, 6) | (ENCRYPTION | FED_AUTH_REQUIRED, 1) | (NONCE, 32))
    });
    Ok(Prelogged {
        socket: BufReader::with_capacity(64 << 10, socket),
        answer: packet(REPLY_PACKET, &theirs),
        encrypted: Arc::default(),
    })
}

fn packet(kind: u8, options: &[(u8, &[u8])]) -> Vec<u8> {
    let be = |number: usize| u16::try_from(number).unwrap_or(u16::MAX).to_be_bytes();
    let mut offset = options.len() * 5 + 1;
    let mut bytes = vec![kind, 1, 0, 0, 0, 0, 1, 0];
    for (option, value) in options {
        bytes.extend([*option].into_iter().chain(be(offset)).chain(be(value.len())));
        offset += value.len();
    }
    bytes.push(TERMINATOR);
    bytes.extend(options.iter().flat_map(|(_, value)| *value));
    bytes[2..4].copy_from_slice(&be(HEADER + offset));
    bytes
}

fn options(payload: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    let option = |entry: &[u8]| {
        let &[option, a, b, c, d] = entry else { return None };
        let offset = usize::from(u16::from_be_bytes([a, b]));
        let length = usize::from(u16::from_be_bytes([c, d]));
        Some((option, if length == 0 { &[][..] } else { payload.get(offset..offset + length)? }))
    };
    payload.chunks(5).take_while(|entry| entry[0] != TERMINATOR).map(option).collect()
}

impl AsyncRead for Prelogged {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.answer.is_empty() {
            return Pin::new(&mut self.socket).poll_read(cx, buffer);
        }
        let length = self.answer.len().min(buffer.remaining());
        buffer.put_slice(self.answer.drain(..length).as_slice());
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Prelogged {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if self.answer.is_empty() {
            if bytes.first() == Some(&TLS_APPLICATION_DATA) {
                self.encrypted.store(true, Ordering::Relaxed);
            }
            Pin::new(&mut self.socket).poll_write(cx, bytes)
        } else {
            Poll::Ready(Ok(bytes.len()))
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
