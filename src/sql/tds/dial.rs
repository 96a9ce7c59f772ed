//! Opens the TCP connection to a SQL host, directly or through an HTTP proxy's tunnel.

use std::io;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Load balancers forget a connection that a long query leaves silent.
const KEEP_ALIVE: Duration = Duration::from_secs(30);
const LONGEST_PROXY_ANSWER: usize = 16 << 10;

pub async fn dial(host: &str, port: u16, proxy: Option<&(String, u16)>) -> io::Result<TcpStream> {
    let connect = async {
        let mut socket = TcpStream::connect(proxy.map_or((host, port), |(host, port)| (host, *port))).await?;
        socket.set_nodelay(true)?;
        SockRef::from(&socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE))?;
        if proxy.is_some() {
            tunnel(&mut socket, host, port).await?;
        }
        Ok(socket)
    };
    tokio::time::timeout(CONNECT_TIMEOUT, connect).await.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
}

/// In TDS the client speaks first, so whatever arrives here is the proxy's.
async fn tunnel(socket: &mut TcpStream, host: &str, port: u16) -> io::Result<()> {
    socket.write_all(format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n\r\n").as_bytes()).await?;
    let mut answer = Vec::new();
    while !answer.windows(4).any(|end| end == b"\r\n\r\n") && answer.len() < LONGEST_PROXY_ANSWER {
        if socket.read_buf(&mut answer).await? == 0 {
            break;
        }
    }
    let answer = String::from_utf8_lossy(&answer);
    let status = answer.lines().next().unwrap_or("nothing");
    if status.split(' ').nth(1) == Some("200") {
        Ok(())
    } else {
        Err(io::Error::other(format!("the proxy answered {status}")))
    }
}
