"""Prints a Perfetto trace's calls and messages, as the official protobuf classes read them."""

import json
import sys

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

trace = Trace()
with open(sys.argv[1], "rb") as file:
    trace.ParseFromString(file.read())
size = trace.ByteSize()
trace.DiscardUnknownFields()
assert trace.ByteSize() == size, "a field has the wrong number or type"

first, *packets = trace.packet
assert first.sequence_flags == first.SEQ_INCREMENTAL_STATE_CLEARED
interned = first.interned_data
names = {entry.iid: entry.name for entry in interned.event_names}
groups = {entry.iid: entry.name for entry in interned.event_categories}
keys = {entry.iid: entry.name for entry in interned.debug_annotation_names}
strings = {entry.iid: entry.str.decode() for entry in interned.debug_annotation_string_values}
places = {entry.iid: f"{entry.file_name}:{entry.line_number}" for entry in interned.source_locations}


def value(annotation):
    kind = annotation.WhichOneof("value")
    return strings[annotation.string_value_iid] if kind == "string_value_iid" else getattr(annotation, kind)


ranks, tids, tracks, flows, states = {}, set(), {}, {}, {}
calls, messages, instants = [], [], []
for packet in packets:
    assert packet.trusted_packet_sequence_id == first.trusted_packet_sequence_id != 0
    if packet.HasField("track_descriptor"):
        track = packet.track_descriptor
        assert track.uuid not in tracks
        tracks[track.uuid] = None
        if track.HasField("process"):
            assert track.process.pid > 0
            ranks[track.process.pid] = int(track.process.process_name.removeprefix("rank "))
        elif track.HasField("parent_uuid"):
            above = int(track.name.removeprefix("from depth "))
            tracks[track.uuid] = {**tracks[track.parent_uuid], "open": [], "above": above}
        else:
            assert track.thread.tid not in tids
            tids.add(track.thread.tid)
            tracks[track.uuid] = {"rank": ranks[track.thread.pid], "name": track.thread.thread_name, "open": [], "now": 0, "above": 0}
        continue

    assert packet.sequence_flags == packet.SEQ_NEEDS_INCREMENTAL_STATE
    event, now = packet.track_event, packet.timestamp
    track = tracks[event.track_uuid]
    assert now >= track["now"]
    track["now"] = now
    assert len(track["open"]) < 255, "the viewer would drop this slice"
    arguments = {keys[annotation.name_iid]: value(annotation) for annotation in event.debug_annotations}
    if event.type == TrackEvent.TYPE_SLICE_BEGIN:
        name = names[event.name_iid]
        track["open"].append((name, now))
        states[name] = {"group": groups[event.category_iids[0]], "source": places.get(event.source_location_iid), **arguments}
    elif event.type == TrackEvent.TYPE_SLICE_END:
        name, began = track["open"].pop()
        calls.append([track["rank"], track["name"], track["above"] + len(track["open"]), name, began, now, arguments.get("cut", False)])
    else:
        assert event.type == TrackEvent.TYPE_INSTANT
        instants.append({"rank": track["rank"], "name": names[event.name_iid], **arguments})
        for flow in event.flow_ids:
            assert flow != 0 and flow not in flows
            flows[flow] = (track["rank"], now, arguments)
        for flow in event.terminating_flow_ids:
            sender, sent, sent_with = flows.pop(flow)
            assert sent < now and sent_with["peer"] == track["rank"] and arguments["peer"] == sender
            messages.append([sender, track["rank"], arguments["tag"], arguments["bytes"], sent, now])

assert not any(track["open"] for track in tracks.values() if track)
print(json.dumps({"calls": calls, "messages": messages, "states": states, "instants": instants}))
