//! Clients that connect and then stall.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::scene::{Scene, label};
use crate::support::repository::DEADLINE;
use crate::support::server::Server;

fn stall(server: &Server, sent: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    // The server may hang up before it has all.
    stream.write_all(sent).ok();
    stream
}

fn head(length: usize) -> String {
    format!("POST /webhook HTTP/1.1\r\nHost: bot\r\nContent-Length: {length}\r\n\r\n")
}

#[test]
fn a_request_that_never_ends_is_ended() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve_without_model());
    let streams = ["", "POST /webhook HTTP/1.1\r\nHo", &(head(10) + "{")]
        .map(|sent| stall(&server, sent.as_bytes()));
    let answers = streams.map(|mut stream| {
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        answer
    });
    assert!(answers[2].starts_with("HTTP/1.1 408"), "{answers:?}");
}

#[test]
fn the_oldest_of_too_many_connections_makes_way_for_a_delivery() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve_without_model());
    let mut stalled: Vec<_> = (0..560)
        .map(|_| stall(&server, head(10).as_bytes()))
        .collect();
    assert_eq!(server.get("/healthz").0, 200);
    label(&server);
    // One that had run out of time would have been answered.
    assert_eq!(stalled[0].read(&mut [0]).unwrap_or(0), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn stalled_bodies_take_bounded_memory_and_shut_out_no_large_delivery() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve_without_model());
    let request = [head(25 << 20).into_bytes(), vec![b' '; 24 << 20]].concat();
    let _stalled: Vec<_> = (0..40).map(|_| stall(&server, &request)).collect();
    let large = crate::scene::labeled("bug").to_string() + &" ".repeat(5 << 20);
    let headers = [("x-github-event", "issues"), ("x-github-delivery", "1")];
    assert_eq!(server.post_signed(&headers, &large), 202);

    let status = std::fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap();
    let peak = status
        .split("VmHWM:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next();
    let mebibytes = peak.unwrap().parse::<u64>().unwrap() / 1024;
    assert!(mebibytes < 400, "{mebibytes} MiB");
}
