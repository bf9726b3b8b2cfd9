"""Prints an OTF2 archive's calls, messages and collectives, as libotf2 reads them.

The library checks neither nesting nor matching, so this does, by counting as viewers do.
"""

import json
import sys
from collections import Counter, defaultdict

import otf2
from otf2 import events


def rank(location):
    return int(location.group.name.removeprefix("rank "))


def word(constant):
    return str(constant).split(".")[-1]


calls, messages = [], []
stacks, sends, collectives = defaultdict(list), defaultdict(list), defaultdict(lambda: defaultdict(list))
requests, in_collective, latest, counts, kinds = {}, set(), {}, Counter(), Counter()
# Receives match a channel's messages in the order in which they were posted.
receives, posted = defaultdict(list), {}


def open_request(location, event):
    key = (rank(location), event.request_id)
    assert key not in requests
    requests[key] = type(event)


def close_request(location, event, *openers):
    assert requests.pop((rank(location), event.request_id)) in openers


with otf2.reader.open(sys.argv[1]) as trace:
    definitions = trace.definitions
    clock = definitions.clock_properties
    assert clock.timer_resolution == 10**9
    for place, (location, event) in enumerate(trace.events):
        now, stack = event.time, stacks[location]
        assert latest.get(location, clock.global_offset) <= now <= clock.global_offset + clock.trace_length
        latest[location] = now
        counts[location] += 1
        kinds[type(event).__name__] += 1
        assert stack or isinstance(event, events.Enter)

        if isinstance(event, events.Enter):
            stack.append((event.region, now))
        elif isinstance(event, events.Leave):
            region, began = stack.pop()
            assert region is event.region and (location, len(stack) + 1) not in in_collective
            cut = any(key.name == "cut" and value == 1 for key, value in (event.attributes or {}).items())
            calls.append([rank(location), location.name, len(stack), region.name, began, now, cut])
        elif isinstance(event, (events.MpiSend, events.MpiIsend)):
            receiver = rank(event.communicator.location(event.receiver))
            sends[rank(location), receiver, event.communicator, event.msg_tag].append((now, event.msg_length))
            if isinstance(event, events.MpiIsend):
                open_request(location, event)
        elif isinstance(event, (events.MpiRecv, events.MpiIrecv)):
            sender = rank(event.communicator.location(event.sender))
            order = place
            if isinstance(event, events.MpiIrecv):
                close_request(location, event, events.MpiIrecvRequest)
                order = posted.pop((rank(location), event.request_id))
            receives[sender, rank(location), event.communicator, event.msg_tag].append((order, now, event.msg_length))
        elif isinstance(event, (events.MpiIrecvRequest, events.NonBlockingCollectiveRequest)):
            open_request(location, event)
            posted[rank(location), event.request_id] = place
        elif isinstance(event, events.MpiIsendComplete):
            close_request(location, event, events.MpiIsend)
        elif isinstance(event, events.MpiRequestCancelled):
            close_request(location, event, events.MpiIsend, events.MpiIrecvRequest)
        elif isinstance(event, events.MpiCollectiveBegin):
            assert (location, len(stack)) not in in_collective
            in_collective.add((location, len(stack)))
        else:
            if isinstance(event, events.MpiCollectiveEnd):
                in_collective.remove((location, len(stack)))
            else:
                close_request(location, event, events.NonBlockingCollectiveRequest)
            members = [rank(member) for member in event.communicator.group.members]
            assert rank(location) in members
            root = int(getattr(event.root, "value", event.root))
            root = None if root == 2**32 - 1 else members[root]
            collectives[event.communicator][rank(location)].append((word(event.collective_op), root, event.size_sent))

    assert not any(stacks.values())
    for channel, received in receives.items():
        sender, receiver, _, tag = channel
        assert len(received) <= len(sends[channel])
        for (sent, length), (_, arrived, got) in zip(sends[channel], sorted(received)):
            assert sent < arrived and length == got
            messages.append([sender, receiver, tag, length, sent, arrived])
    assert all(counts[location] == location.number_of_events for location in definitions.locations)
    whole = []
    for communicator, by_rank in collectives.items():
        for parts in zip(*by_rank.values()):
            # Ranks contribute different amounts, and on an intercommunicator some never learn the root.
            operations, roots, sizes = map(set, zip(*parts))
            assert len(operations) == 1 and len(roots - {None}) <= 1, parts
            assert operations != {"ALLREDUCE"} or len(sizes) == 1, parts
            whole.append([[rank(member) for member in communicator.group.members], *parts[0]])
    groups = {
        region: group.name for group in definitions.groups if group.group_type == otf2.GroupType.REGIONS for region in group.members
    }
    states = {
        region.name: {
            "group": groups[region],
            "role": word(region.region_role),
            "paradigm": word(region.paradigm),
            "description": region.description,
            "source": f"{region.source_file}:{region.begin_line_number}-{region.end_line_number}",
        }
        for region in definitions.regions
    }
    hosts = {group.name: group.system_tree_parent.name for group in definitions.location_groups}

found = {"calls": calls, "messages": messages, "collectives": sorted(whole, key=str), "states": states}
print(json.dumps({**found, "hosts": hosts, "kinds": kinds, "open_requests": len(requests)}))
