//! Graphs that a healthy cluster never has. `simulate` meets the real garbage collector in `e2e/`.

use std::collections::HashSet;

use revkeeper_inventory::{
    dump,
    ownership::{Cascade, Catalog, Event, Fate, Findings, Graph, Simulation, simulate, tree},
};
use revkeeper_policy::time::Time;
use serde_json::{Value, json};

fn read(dump: &str) -> Result<Graph, String> {
    let mut catalog = Catalog::default();
    let outcome = dump::read_every_kind(dump.as_bytes(), &mut |_| Ok(()), &mut |record| catalog.insert_once(record));
    outcome.map(|_| catalog.into()).map_err(|error| error.to_string())
}

fn graph(objects: &[Value]) -> Graph {
    read(&json!(objects).to_string()).unwrap()
}

fn map(name: &str, owners: &[&str]) -> Value {
    let owner =
        |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": name, "blockOwnerDeletion": true});
    let owners: Vec<Value> = owners.iter().map(owner).collect();
    let metadata = json!({"name": name, "uid": name, "namespace": "shop", "ownerReferences": owners});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
}

fn with(mut object: Value, pointer: &str, value: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    object.pointer_mut(&format!("/metadata{parent}")).unwrap()[key] = value;
    object
}

fn deleting_a(objects: &[Value], cascade: Cascade) -> Simulation {
    let graph = graph(objects);
    simulate(&graph, graph.find("cm", "a").unwrap(), cascade).unwrap()
}

fn fates(objects: &[Value], cascade: Cascade) -> String {
    let outcomes = deleting_a(objects, cascade).outcomes;
    let mut fates: Vec<_> = outcomes.iter().map(|it| format!("{} {}", it.object.name, it.fate.name())).collect();
    fates.sort();
    fates.join(", ")
}

#[test]
fn a_reference_counts_only_if_all_of_it_agrees() {
    for (pointer, wrong) in [
        ("/ownerReferences/0/uid", "x"),
        ("/ownerReferences/0/name", "x"),
        ("/ownerReferences/0/kind", "Secret"),
        ("/ownerReferences/0/apiVersion", "example.com/v1"),
        ("/namespace", "blog"),
    ] {
        let objects = [map("a", &[]), with(map("b", &["a"]), pointer, wrong.into())];
        assert_eq!(fates(&objects, Cascade::Background), "a deleted", "{pointer}");
    }
}

#[test]
fn an_owner_in_no_namespace_owns_in_any() {
    let objects = [with(map("a", &[]), "/namespace", Value::Null), map("b", &["a"])];
    assert_eq!(fates(&objects, Cascade::Background), "a deleted, b deleted");
}

#[test]
fn an_owner_that_was_not_read_keeps_its_dependent_and_is_named() {
    let simulation = deleting_a(&[map("a", &[]), map("b", &["a", "unseen"])], Cascade::Background);
    assert_eq!(simulation.outcomes[1].fate, Fate::Kept);
    assert_eq!(simulation.notes, ["Owners that were not read are taken to exist: configmap/unseen."]);
}

#[test]
fn a_dependent_with_the_orphan_finalizer_stops_the_cascade() {
    let objects = [map("a", &[]), with(map("b", &["a"]), "/finalizers", json!(["orphan"])), map("c", &["b"])];
    assert_eq!(fates(&objects, Cascade::Background), "a deleted, b deleted, c orphaned");
}

#[test]
fn a_held_owner_defers_its_dependents() {
    let objects = [with(map("a", &[]), "/finalizers", json!(["example.com/x"])), map("b", &["a"])];
    assert_eq!(fates(&objects, Cascade::Background), "a held, b deferred");
    assert_eq!(fates(&objects, Cascade::Foreground), "a held, b deleted");
}

#[test]
fn owners_in_a_loop_are_all_drawn_and_all_deleted() {
    let objects = [map("a", &["c"]), map("b", &["a"]), map("c", &["b"])];
    assert_eq!(fates(&objects, Cascade::Foreground), "a deleted, b deleted, c deleted");
    let drawn = tree(&graph(&objects), &Findings::new(Time::default(), Default::default()), None).objects;
    assert_eq!(drawn.iter().map(|entry| &*entry.object.name).collect::<String>(), "abca");
}

#[test]
fn a_very_long_chain_needs_no_stack() {
    let name = |at: usize| if at == 0 { "a".into() } else { at.to_string() };
    let below = (1..20_000).map(|at| map(&name(at), &[&name(at - 1)]));
    let objects: Vec<Value> = [map("a", &[])].into_iter().chain(below).collect();
    assert_eq!(deleting_a(&objects, Cascade::Foreground).summary, "20000 objects: 20000 deleted.");
    assert_eq!(tree(&graph(&objects), &Findings::new(Time::default(), Default::default()), None).objects.len(), 20_000);
}

#[test]
fn in_any_graph_nothing_goes_twice_and_whatever_has_an_owner_is_drawn() {
    let mut random = fastrand::Rng::with_seed(4);
    let names = ["a", "b", "c", "d", "e", "f"];
    for _ in 0..1000 {
        let objects = names.map(|name| {
            let owners: Vec<&str> = (0..random.usize(..3)).map(|_| names[random.usize(..6)]).collect();
            let finalizer = ["example.com/x", "orphan", "foregroundDeletion"].get(random.usize(..9));
            let object = with(map(name, &owners), "/finalizers", json!(Vec::from_iter(finalizer)));
            with(object, "/deletionTimestamp", json!((random.usize(..8) == 0).then_some("2026-01-01T00:00:00Z")))
        });
        for cascade in Cascade::ALL {
            let steps = deleting_a(&objects, *cascade).steps;
            let mut gone = HashSet::new();
            assert!(steps.iter().filter(|step| step.event == Event::Deleted).all(|step| gone.insert(step.id)));
        }
        let drawn = tree(&graph(&objects), &Findings::new(Time::default(), Default::default()), None).objects;
        for (name, object) in
            names.iter().zip(&objects).filter(|(_, it)| it["metadata"]["ownerReferences"] != json!([]))
        {
            assert!(drawn.iter().any(|entry| *entry.object.name == **name), "{object} in {}", json!(objects));
        }
    }
}

#[test]
fn items_take_their_kind_from_their_list_wherever_it_is_named() {
    let items = r#""items": [{"metadata": {"name": "tls", "uid": "1", "namespace": "shop"}, "data": {"k": "dg=="}}]"#;
    let head = r#""apiVersion": "v1", "kind": "SecretList""#;
    for dump in [format!("{{{head}, {items}}}"), format!("{{{items}, {head}}}")] {
        assert!(read(&dump).unwrap().find("secrets", "tls").is_ok(), "{dump}");
    }
}

#[test]
fn an_object_of_any_kind_in_two_states_is_refused() {
    let error = read(&json!([map("a", &[]), map("a", &["b"])]).to_string()).err().unwrap();
    assert!(error.contains("ConfigMap a appears twice"), "{error}");
}
