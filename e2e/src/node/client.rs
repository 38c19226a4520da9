//! HTTP requests to the pods of the real node.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::{http::Http, namespace::Namespace, object::Object, object::items, wait::until};

const INTERVAL: Duration = Duration::from_millis(200);
/// The address of a pod that has gone does not even refuse a connection.
const CONNECT: Duration = Duration::from_secs(2);
/// A busy machine may be slow to run the pod.
const ANSWER: Duration = Duration::from_secs(30);

/// Polls until it is stopped or dropped.
pub struct Client {
    stop: Sender<()>,
    thread: JoinHandle<Polls>,
}

#[derive(Debug, Default)]
pub struct Polls {
    pub answered: usize,
    /// When no ready endpoint of the Service answered, and the endpoints that it had.
    pub unanswered: Vec<(Timestamp, Vec<String>)>,
    /// The most pods that answered in one poll, whether they were ready or not.
    pub most_copies: usize,
}

impl Namespace {
    /// What a pod on the real node serves at `path` on port 80, if it answers with 200.
    pub fn fetch(&self, pod: &Object, path: &str) -> Option<String> {
        get(pod["status"]["podIP"].as_str()?, path)
    }

    /// Starts to poll a Service, once it answers. Like a load balancer, it tries the ready endpoints until one does.
    #[track_caller]
    pub fn client(&self, service: &str) -> Client {
        let api = self.api().clone();
        let slices = format!(
            "/apis/discovery.k8s.io/v1/namespaces/{}/endpointslices?labelSelector=kubernetes.io/service-name={service}",
            self.name
        );
        let mut polls = Polls::default();
        until(&format!("Service {service} to answer"), || {
            polls = Polls::default();
            polls.poll(&api, &slices);
            polls.answered == 1
        });
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                polls.poll(&api, &slices);
            }
            polls
        });
        Client { stop, thread }
    }
}

impl Client {
    pub fn stop(self) -> Polls {
        drop(self.stop);
        self.thread.join().expect("the client failed")
    }
}

impl Polls {
    #[track_caller]
    pub fn assert_all_answered(&self) {
        assert!(self.answered > 1 && self.unanswered.is_empty(), "{self:#?}");
    }

    fn poll(&mut self, api: &Http, slices: &str) {
        let slices = api.get(slices).json();
        let endpoints: Vec<&Value> = items(&slices["items"]).flat_map(|slice| items(&slice["endpoints"])).collect();
        // All are asked at once, so that waiting for a dead address does not make the list stale for the others.
        let answering: Vec<&Value> = thread::scope(|scope| {
            let asked: Vec<_> = endpoints.iter().map(|&it| scope.spawn(move || answers(it).then_some(it))).collect();
            asked.into_iter().filter_map(|request| request.join().expect("a request failed")).collect()
        });
        self.most_copies = self.most_copies.max(answering.len());
        if answering.iter().any(|endpoint| endpoint["conditions"]["ready"] == true) {
            self.answered += 1;
        } else {
            self.unanswered.push((Timestamp::now(), endpoints.iter().map(ToString::to_string).collect()));
        }
    }
}

fn answers(endpoint: &Value) -> bool {
    let answer = endpoint["addresses"][0].as_str().and_then(|address| get(address, "/"));
    answer.is_some_and(|pod| endpoint["targetRef"]["name"] == pod.trim())
}

fn get(address: &str, path: &str) -> Option<String> {
    let mut stream = TcpStream::connect_timeout(&format!("{address}:80").parse().ok()?, CONNECT).ok()?;
    stream.set_read_timeout(Some(ANSWER)).ok()?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).ok()?;
    let mut response = String::new();
    stream.read_to_string(&mut response).ok()?;
    let (head, body) = response.split_once("\r\n\r\n")?;
    (head.split(' ').nth(1) == Some("200")).then(|| body.to_owned())
}
