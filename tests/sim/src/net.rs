//! Listeners, the proxy, certificates and latency.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{self, ServerConfig};

use crate::tds::Hop;
use crate::{State, az, https, tds};

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
pub type Stream = Box<dyn Duplex>;

pub struct Tls {
    pub authority_pem: String,
    pub https: Arc<ServerConfig>,
    /// Each has a certificate for its own names only, so that a client must check the right one.
    pub gateway: Arc<ServerConfig>,
    pub node: Arc<ServerConfig>,
}

impl Tls {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Stand-in authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let config = |names: &[&str], versions| {
            let key = KeyPair::generate().unwrap();
            let mut params =
                CertificateParams::new(names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>()).unwrap();
            params.use_authority_key_identifier_extension = true;
            params.extended_key_usages = vec![rcgen::ExtendedKeyUsagePurpose::ServerAuth];
            let chain = vec![params.signed_by(&key, &authority).unwrap().der().clone()];
            let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
                .with_protocol_versions(versions)
                .unwrap()
                .with_no_client_auth();
            Arc::new(builder.with_single_cert(chain, PrivateKeyDer::try_from(key.serialize_der()).unwrap()).unwrap())
        };
        let old = &[&rustls::version::TLS12][..];
        Self {
            https: config(https::HOSTS, rustls::ALL_VERSIONS),
            gateway: config(
                &["*.datawarehouse.fabric.microsoft.com", "*.database.fabric.microsoft.com", "127.0.0.1", "localhost"],
                old,
            ),
            node: config(&[tds::NODE, "localhost"], old),
            authority_pem: authority.pem(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Ports {
    pub proxy: u16,
    pub az: u16,
    pub gateway: u16,
    pub node: u16,
}

pub struct Listeners([std::net::TcpListener; 4]);

fn bind(port: u16) -> std::net::TcpListener {
    let listener = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
    listener.set_nonblocking(true).unwrap();
    listener
}

impl Listeners {
    pub fn bind() -> Self {
        Self([0; 4].map(bind))
    }

    pub fn ports(&self) -> Ports {
        let [proxy, az, gateway, node] = self.0.each_ref().map(|listener| listener.local_addr().unwrap().port());
        Ports { proxy, az, gateway, node }
    }

    pub fn serve(self, state: &Arc<State>) {
        let [proxy_listener, az_listener, gateway, node] = self.0;
        let node_port = state.ports.node;
        accept(state, proxy_listener, proxy);
        accept(state, az_listener, az::serve);
        accept(state, gateway, move |state, socket| {
            sql(state, socket, Hop::Gateway { node: "localhost", port: node_port })
        });
        accept(state, node, |state, socket| sql(state, socket, Hop::Node));
    }
}

const NAMED_GATEWAY: Hop = Hop::Gateway { node: tds::NODE, port: tds::NODE_PORT };

pub fn serve_standard_ports(state: &Arc<State>) {
    accept(state, bind(443), |state, socket| async move {
        https::serve(state.clone(), distant(&state, socket).await).await
    });
    accept(state, bind(1433), |state, socket| sql(state, socket, NAMED_GATEWAY));
    accept(state, bind(tds::NODE_PORT), |state, socket| sql(state, socket, Hop::Node));
}

async fn sql(state: Arc<State>, socket: TcpStream, hop: Hop) -> io::Result<()> {
    tds::serve(state.clone(), distant(&state, socket).await, hop).await
}

fn accept<F>(
    state: &Arc<State>,
    listener: std::net::TcpListener,
    serve: impl Fn(Arc<State>, TcpStream) -> F + Send + 'static,
) where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let (state, listener) = (state.clone(), TcpListener::from_std(listener).unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let _ = socket.set_nodelay(true);
            tokio::spawn(serve(state.clone(), socket));
        }
    });
}

/// It never connects onwards: a host is served here or not at all.
async fn proxy(state: Arc<State>, mut socket: TcpStream) -> io::Result<()> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if socket.read_buf(&mut head).await? == 0 {
            return Ok(());
        }
    }
    let head = String::from_utf8_lossy(&head).into_owned();
    let (host, port) =
        head.strip_prefix("CONNECT ").and_then(|rest| rest.split(' ').next()?.rsplit_once(':')).unwrap_or_default();
    state.log().hosts.push(host.to_owned());
    let is_sql = || state.world().workspaces.iter().any(|it| it.warehouse_host() == host || it.database_host() == host);
    let hop = match port.parse().unwrap_or(0) {
        443 if https::HOSTS.contains(&host) => None,
        1433 if is_sql() && state.switches().sql_port != crate::SqlPort::Refused => Some(NAMED_GATEWAY),
        tds::NODE_PORT if host == tds::NODE => Some(Hop::Node),
        _ => return socket.write_all(b"HTTP/1.1 502 No such host\r\nContent-Length: 0\r\n\r\n").await,
    };
    let mut stream = distant(&state, socket).await;
    stream.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    match hop {
        Some(hop) => tds::serve(state, stream, hop).await,
        None => https::serve(state, stream).await,
    }
}

/// A plain close can go unseen: under Wine, the processes that other tests start inherit accepted sockets.
pub fn shut_down_on_drop(socket: TcpStream) -> Stream {
    let (incoming, outgoing) = socket.into_split();
    Box::new(tokio::io::join(incoming, outgoing))
}

/// Charges one round trip for the TCP handshake, then holds each incoming byte for one more. To the client that
/// is the same as half in each direction.
async fn distant(state: &State, socket: TcpStream) -> Stream {
    let round_trip = state.switches().round_trip;
    if round_trip == Duration::ZERO {
        return shut_down_on_drop(socket);
    }
    sleep(round_trip).await;
    let (mut incoming, outgoing) = socket.into_split();
    let (late, mut feed) = tokio::io::duplex(1 << 16);
    let (sender, mut queue) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(async move {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = incoming.read(&mut buffer).await {
            let _ = sender.send((Instant::now() + round_trip, buffer[..length].to_vec()));
        }
    });
    tokio::spawn(async move {
        while let Some((due, bytes)) = queue.recv().await {
            sleep_until(due).await;
            let _ = feed.write_all(&bytes).await;
        }
    });
    Box::new(tokio::io::join(late, outgoing))
}
