//! The two containers that a namespace is made of.

use std::collections::HashMap;

use revkeeper_policy::text::Text;

use super::Epoch;

/// Objects of one kind, by name. Boxed, because up to half of a hash table is empty.
pub struct Table<T>(HashMap<Text, Box<(T, Epoch)>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> Table<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.get(name).map(|entry| &entry.0)
    }

    pub fn get_named(&self, name: &str) -> Option<(&Text, &T)> {
        self.0.get_key_value(name).map(|(name, entry)| (name, &entry.0))
    }

    pub fn insert(&mut self, name: Text, object: T, epoch: Epoch) {
        self.0.insert(name, Box::new((object, epoch)));
    }

    pub fn remove(&mut self, name: &str) -> Option<T> {
        self.0.remove(name).map(|entry| entry.0)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values().map(|entry| &entry.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &T)> {
        self.0.iter().map(|(name, entry)| (name, &entry.0))
    }

    pub fn names(&self) -> impl Iterator<Item = &Text> {
        self.0.keys()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn unseen_since(&self, epoch: Epoch) -> Vec<Text> {
        self.0.iter().filter(|(_, entry)| entry.1 < epoch).map(|(name, _)| name.clone()).collect()
    }
}

/// Names of dependents, by the name of the owner that they refer to. Sorted, and in a third of a B-tree's room.
#[derive(Default)]
pub struct Dependents(HashMap<Text, Vec<Text>>);

impl Dependents {
    pub fn of(&self, owner: &str) -> impl Iterator<Item = &Text> {
        self.0.get(owner).into_iter().flatten()
    }

    pub fn owners(&self) -> impl Iterator<Item = &Text> {
        self.0.keys()
    }

    pub fn link(&mut self, owner: &str, dependent: &Text) {
        let Some(dependents) = self.0.get_mut(owner) else {
            return drop(self.0.insert(owner.into(), vec![dependent.clone()]));
        };
        if let Err(at) = dependents.binary_search(dependent) {
            dependents.insert(at, dependent.clone());
        }
    }

    pub fn unlink(&mut self, owner: &str, dependent: &str) {
        if let Some(dependents) = self.0.get_mut(owner)
            && let Ok(at) = dependents.binary_search_by(|name| (**name).cmp(dependent))
        {
            dependents.remove(at);
            if dependents.is_empty() {
                self.0.remove(owner);
            }
        }
    }
}
