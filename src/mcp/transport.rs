//! rmcp's stdio transport, with the two things that it leaves out: an answer to a line that is not JSON, and word
//! that the input has ended.

use std::pin::Pin;
use std::task::{Context, Poll};

use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer};
use serde::de::IgnoredAny;
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};
use tokio::sync::mpsc;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;

/// rmcp refuses a longer line itself.
const LONGEST_LINE: usize = 16 << 20;
const FAULTS_QUEUED: usize = 64;

pub fn stdio(input_ended: CancellationToken) -> impl Transport<RoleServer, Error = std::io::Error> {
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let (report, faults) = mpsc::channel(FAULTS_QUEUED);
    let mut line = Vec::new();
    let input = InspectReader::new(input, move |bytes: &[u8]| {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if line.len() <= LONGEST_LINE {
                line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n")
                && let Some(fault) = fault_in(&std::mem::take(&mut line))
            {
                let _ = report.try_send(fault);
            }
        }
    });
    Answering { inner: AsyncRwTransport::new_server(input.chain(OnEnd(input_ended)), output), faults }
}

fn fault_in(line: &[u8]) -> Option<String> {
    let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if json.is_empty() || line.len() > LONGEST_LINE {
        return None;
    }
    serde_json::from_slice::<IgnoredAny>(json).err().map(|error| format!("The request is not JSON: {error}"))
}

struct Answering<T> {
    inner: T,
    faults: mpsc::Receiver<String>,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Answering<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        item: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(item)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        loop {
            let fault = tokio::select! {
                biased;
                Some(fault) = self.faults.recv() => fault,
                message = self.inner.receive() => return message,
            };
            // On a task of its own, since rmcp drops this future whenever it has something to send.
            let answer = TxJsonRpcMessage::<RoleServer>::error(ErrorData::parse_error(fault, None), None);
            tokio::spawn(self.inner.send(answer));
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}

/// An empty reader that tells when it has been reached.
struct OnEnd(CancellationToken);

impl AsyncRead for OnEnd {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context<'_>, _: &mut ReadBuf<'_>) -> Poll<std::io::Result<()>> {
        self.0.cancel();
        Poll::Ready(Ok(()))
    }
}
