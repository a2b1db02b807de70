//! Follows each message to the call that receives it, and parts that call's time into waiting for
//! the sender and waiting for the network.

use std::cmp::Ordering;
use std::collections::hash_map::Entry;

use super::{Call, Survey, Wait};
use crate::analysis::diagnose::roles::{Name, Role};
use crate::analysis::diagnose::stats::{Series, Tied};
use crate::trace::call_path::{PathId, ROOT};

/// A message of at most this many bytes is short.
pub const SHORT: f64 = 256.0;
/// The most messages to one timeline that are followed at a time.
const MOST_FOLLOWED: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub struct Message {
    link: u32,
    sent: f64,
    received: f64,
    size: f64,
    /// As in [`Wait`].
    since: f64,
    busy: f64,
    lead: f64,
}

/// The earliest to be received is the greatest.
#[derive(Debug, Clone, Copy)]
pub struct InFlight(Message);

impl Ord for InFlight {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.received.total_cmp(&self.0.received)
    }
}

impl PartialOrd for InFlight {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for InFlight {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for InFlight {}

/// A message, and the time that its receiver spent on it once both sides were ready.
#[derive(Debug, Clone, Copy)]
pub struct Transfer {
    pub link: u32,
    pub path: PathId,
    pub sent: f64,
    pub received: f64,
    pub transit: f64,
    pub size: f64,
    /// Messages of other senders ended at the same time, so any of them may be the slow one.
    pub shared: bool,
}

impl Tied for Transfer {}

impl Transfer {
    /// Sizes within a factor of two have one class.
    pub fn class(&self) -> u32 {
        (self.size as u64 | 127).ilog2()
    }
}

/// The messages from one timeline to another.
#[derive(Debug, Clone, Default)]
pub struct Link {
    pub sender: u32,
    pub receiver: u32,
    pub name: Name,
    pub first: f64,
    pub last: f64,
    pub count: u64,
    pub short: u64,
    pub bytes: f64,
    pub shared: u64,
    /// Of the calls that ended it together with other senders' messages: how many there were, and in
    /// how many its time from the send was the steadiest. The message that a call waits for is so.
    pub joint: u32,
    pub steadiest: u32,
    last_flight: f64,
    /// How many were received before they were sent, and the worst one's times.
    pub backward: u64,
    pub worst: [f64; 2],
    /// By class of size, the transit times of those that the receiver waited for.
    pub classes: Vec<(u32, Series)>,
    /// The busy times of sender and receiver at `last`.
    busy: [f64; 2],
}

impl Survey {
    #[inline]
    pub(super) fn send(
        &mut self,
        [sender, receiver]: [u32; 2],
        [sent, received]: [f64; 2],
        size: f64,
        role: &Role,
    ) {
        self.seen(sender, sent, sent);
        self.seen(receiver, received, received);
        let id = match self.link_ids.entry((sender, receiver)) {
            Entry::Occupied(id) => *id.get(),
            Entry::Vacant(place) => {
                let (name, first, last) = (role.name, sent, self.start);
                self.links.push(Link { sender, receiver, name, first, last, ..Link::default() });
                *place.insert(self.links.len() as u32 - 1)
            }
        };
        let link = &mut self.links[id as usize];
        let [from, to] = [sender, receiver].map(|timeline| &self.timelines[timeline as usize]);
        let busy = [from.busy(sent), to.busy(sent)];
        let (since, before) = match from.met.id == to.met.id && from.met.time > link.last {
            true => (from.met.time, [from.met.busy, to.met.busy]),
            false => (link.last, link.busy),
        };
        let own = busy[0] - before[0];
        let message = Message {
            link: id,
            sent,
            received,
            size,
            since,
            busy: own,
            lead: own - (busy[1] - before[1]),
        };
        let bytes = size.max(0.0);
        (link.last, link.busy, link.count, link.bytes) =
            (sent, busy, link.count + 1, link.bytes + bytes);
        link.short += u64::from(size <= SHORT);
        if received < sent {
            link.backward += 1;
            if sent - received > link.worst[1] - link.worst[0] {
                link.worst = [received, sent];
            }
        }
        let run = &mut self.timelines[sender as usize].sending;
        run.extend(sent, sent, role.close, &mut self.notable.runs);
        (run.name, run.receiver, run.bytes) = (role.name, receiver, run.bytes + bytes);
        run.receivers |= 1 << (receiver % 64);

        let to = &mut self.timelines[receiver as usize];
        if received <= to.call.end || to.call.probes && sent <= to.call.end {
            if to.inbox.len() == MOST_FOLLOWED {
                self.leave(receiver);
            }
            return self.timelines[receiver as usize].inbox.push(message);
        }
        if to.in_flight.len() < MOST_FOLLOWED {
            to.in_flight.push(InFlight(message));
        }
        self.land(receiver, sent.min(received));
    }

    /// Takes the messages that were received before `time`, outside any call that waits.
    #[inline]
    pub(super) fn land(&mut self, timeline: u32, time: f64) {
        loop {
            let own = &mut self.timelines[timeline as usize];
            let Some(&InFlight(message)) =
                own.in_flight.peek().filter(|next| next.0.received < time)
            else {
                return;
            };
            own.in_flight.pop();
            // Without any receiving call in the trace, the arrow is all that is known.
            if own.blocked == 0.0 {
                self.transfer(&message, ROOT, message.sent, false);
            }
        }
    }

    #[inline]
    pub(super) fn enter(&mut self, timeline: u32, call: Call) {
        self.leave(timeline);
        let own = &mut self.timelines[timeline as usize];
        own.blocked += call.end - call.start.max(own.call.end).min(call.end);
        own.call = call;
        self.land(timeline, call.start);
        loop {
            let own = &mut self.timelines[timeline as usize];
            let Some(&InFlight(message)) =
                own.in_flight.peek().filter(|next| next.0.received <= call.end)
            else {
                return;
            };
            own.in_flight.pop();
            own.inbox.push(message);
            // A large send completes only once it is received.
            let sending =
                &mut self.timelines[self.links[message.link as usize].sender as usize].call;
            if call.start < sending.end {
                sending.ready = sending.ready.max(call.start);
            }
        }
    }

    /// Accounts for the messages of a timeline's last call.
    #[inline]
    pub(super) fn leave(&mut self, timeline: u32) {
        let own = &mut self.timelines[timeline as usize];
        let Some(&last) = own.inbox.iter().max_by(|a, b| a.sent.total_cmp(&b.sent)) else { return };
        let (call, mut inbox) = (own.call, std::mem::take(&mut own.inbox));
        let wait = last.sent.min(call.end) - call.start;
        let culprit = self.links[last.link as usize].sender;
        if wait > 0.0 && culprit != timeline {
            let Call { start, end, path, .. } = call;
            let mut all = Wait {
                culprit,
                waiter: timeline,
                path,
                start,
                end,
                since: last.since,
                wait,
                count: 1,
                ..Wait::default()
            };
            for message in inbox.iter().filter(|m| m.link == last.link && m.sent > start) {
                all.since = all.since.min(message.since);
                (all.busy, all.lead) = (all.busy + message.busy, all.lead + message.lead);
            }
            self.blame(all);
        }
        let ready = call.ready.max(last.sent);
        let latest = inbox.iter().fold(last, |a, b| if b.received > a.received { *b } else { a });
        let is_late = |m: &Message| latest.received - m.received <= 0.1 * (latest.received - ready);
        let shared = inbox.iter().any(|m| m.link != latest.link && is_late(m));
        if shared {
            self.vote(inbox.iter().filter(|message| is_late(message)));
        }
        for message in &inbox {
            self.transfer(message, call.path, ready, shared && is_late(message));
        }
        inbox.clear();
        self.timelines[timeline as usize].inbox = inbox;
    }

    /// Of messages that ended together, counts the one whose time from the send changed least.
    #[inline]
    fn vote<'m>(&mut self, together: impl Iterator<Item = &'m Message>) {
        let mut best = (f64::INFINITY, None);
        for message in together {
            let (link, flight) =
                (&mut self.links[message.link as usize], message.received - message.sent);
            let change = (flight - std::mem::replace(&mut link.last_flight, flight)).abs();
            link.joint = link.joint.saturating_add(1);
            if change < best.0 {
                best = (change, Some(message.link));
            }
        }
        if let Some(link) = best.1.map(|id| &mut self.links[id as usize]) {
            link.steadiest = link.steadiest.saturating_add(1);
        }
    }

    #[inline]
    fn transfer(&mut self, message: &Message, path: PathId, ready: f64, shared: bool) {
        let Message { link, sent, received, size, .. } = *message;
        let transit = received - ready;
        // A message that had long arrived says nothing of the network.
        if transit <= 0.0 || transit < 0.25 * (received - sent) {
            return;
        }
        let transfer = Transfer { link, path, sent, received, transit, size, shared };
        let (link, class) = (&mut self.links[link as usize], transfer.class());
        link.shared += u64::from(shared);
        let at = link.classes.iter().position(|(known, _)| *known == class).unwrap_or_else(|| {
            link.classes.reserve_exact(1);
            link.classes.push((class, Series::default()));
            self.further_classes += usize::from(link.classes.len() > 1);
            link.classes.len() - 1
        });
        let series = &mut link.classes[at].1;
        series.add(transit, self.room);
        self.transfers.offer(transit - 0.9 * series.so_far, transfer, drop);
    }
}
