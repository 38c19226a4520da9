//! Reading only those objects of a namespace whose name or selector is of interest.

use futures::{StreamExt, TryStreamExt};
use revkeeper_inventory::exchange::ListMeta;
use revkeeper_policy::model::{Kind, Object, Selector};
use serde::Deserialize;
use serde_json::Value;

use super::{Call, Client, Error, client::BRIEF_RETRY_WINDOW};

/// A row has about 300 bytes.
const PAGE_SIZE: usize = 5_000;
const GETS_AT_ONCE: usize = 16;
/// A selector that no labels match.
const NOTHING: &str = "a,!a";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Table {
    metadata: ListMeta,
    column_definitions: Vec<Column>,
    #[serde(deserialize_with = "Option::deserialize")]
    rows: Option<Vec<Row>>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
}

#[derive(Deserialize)]
struct Row {
    cells: Vec<Value>,
}

impl Client {
    /// Like [`Self::list_all`], but another object costs one row of a table. `is_wanted` is given each name, and the
    /// selector if that can be read.
    pub(crate) async fn list_wanted(
        &self,
        kind: Kind,
        namespace: &str,
        is_wanted: impl Fn(&str, Option<Selector>) -> bool,
    ) -> Result<Vec<Object>, Error> {
        let list = Call::new("list", kind, Some(namespace)).as_table().compressed().retry_within(BRIEF_RETRY_WINDOW);
        let (mut names, mut next) = (Vec::new(), Some(String::new()));
        while let Some(token) = next {
            let table: Table = self.read(&list.clone().query("limit", PAGE_SIZE).query("continue", token)).await?;
            let column = |name: &str| table.column_definitions.iter().position(|column| column.name == name);
            for Row { cells } in table.rows.iter().flatten() {
                let cell = |name| cells.get(column(name)?)?.as_str();
                let name = cell("Name").ok_or_else(|| list.unreadable("a row has no name"))?;
                let selector = cell("Selector");
                // A Service without a selector selects nothing.
                let selector =
                    selector.map(|text| if text == "<none>" && kind == Kind::Service { NOTHING } else { text });
                if is_wanted(name, selector.and_then(|text| text.parse().ok())) {
                    names.push(name.to_owned());
                }
            }
            next = Some(table.metadata.r#continue).filter(|token| !token.is_empty());
        }
        let get = |name: String| self.named(kind, namespace, name);
        let found: Vec<_> = futures::stream::iter(names).map(get).buffered(GETS_AT_ONCE).try_collect().await?;
        Ok(found.into_iter().flatten().collect())
    }

    async fn named(&self, kind: Kind, namespace: &str, name: String) -> Result<Option<Object>, Error> {
        if kind != Kind::Service {
            return self.get(kind, namespace, &name).await;
        }
        // A role needs no `get` on Services.
        let list = Call::new("list", kind, Some(namespace)).query("fieldSelector", format!("metadata.name={name}"));
        Ok(self.gather(kind, list.retry_within(BRIEF_RETRY_WINDOW)).await?.pop().map(|placed| placed.object))
    }
}
