//! The ports that a pod template shows its containers to listen on.

use std::{collections::BTreeSet, fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{is_default, template::containers};
use crate::text::Text;

/// A variable whose name has one of these may say where its program listens.
const ADDRESS_WORDS: [&str; 4] = ["PORT", "ADDR", "LISTEN", "BIND"];

/// A port as a Service or a probe refers to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Port {
    Number(u16),
    Name(Text),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ports {
    #[serde(skip_serializing_if = "is_default")]
    pub declared: Arc<[(u16, Option<Text>)]>,
    /// Numbers in its probes, arguments and variables. A container can listen on a port that it does not declare.
    #[serde(skip_serializing_if = "is_default")]
    mentioned: Arc<[u16]>,
}

impl Ports {
    pub fn of(template: &Value) -> Self {
        fn each<'a>(value: &'a Value, field: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
            value[field].as_array().into_iter().flatten()
        }
        let number = |value: &Value| u16::try_from(value.as_u64()?).ok();
        let (mut declared, mut mentioned) = (Vec::new(), BTreeSet::new());
        for container in containers(template) {
            let port = |port: &Value| Some((number(&port["containerPort"])?, port["name"].as_str().map(Text::from)));
            declared.extend(each(container, "ports").filter_map(port));
            for probe in ["readinessProbe", "livenessProbe", "startupProbe"].map(|probe| &container[probe]) {
                mentioned.extend(["httpGet", "tcpSocket", "grpc"].iter().filter_map(|it| number(&probe[it]["port"])));
            }
            let is_address = |it: &&Value| ADDRESS_WORDS.iter().any(|word| it["name"].to_string().contains(word));
            let variables = each(container, "env").filter(is_address).map(|variable| &variable["value"]);
            let texts = each(container, "command").chain(each(container, "args")).chain(variables);
            let numbers = texts.filter_map(Value::as_str).flat_map(|text| text.split(|c: char| !c.is_ascii_digit()));
            mentioned.extend(numbers.filter_map(|digits| digits.parse::<u16>().ok()).filter(|number| *number >= 80));
        }
        Self { declared: declared.into(), mentioned: mentioned.into_iter().collect() }
    }

    pub fn declares(&self, port: &Port) -> bool {
        self.declared.iter().any(|(number, name)| match port {
            Port::Number(wanted) => number == wanted,
            Port::Name(wanted) => name.as_ref() == Some(wanted),
        })
    }

    /// Whether anything in the template suggests that a container listens there.
    pub fn suggests(&self, port: &Port) -> bool {
        self.declares(port) || matches!(port, Port::Number(number) if self.mentioned.contains(number))
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

/// `8080 (http), 9090`.
impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let port = |(number, name): &(u16, Option<Text>)| match name {
            Some(name) => format!("{number} ({name})"),
            None => number.to_string(),
        };
        let ports: Vec<String> = self.declared.iter().map(port).collect();
        f.write_str(&crate::text::list(ports.iter().map(String::as_str)))
    }
}
