//! What a folder of gRPC contracts promises: its calls, and the number, name and type of each field.

use std::fs;
use std::path::Path;

use protox::Compiler;

use super::Promises;

pub(super) fn promises(folder: &Path) -> Promises {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let pool = Compiler::new([folder]).unwrap().open_files(files).unwrap().descriptor_pool();
    let mut promises = Promises::default();
    for service in pool.services() {
        for call in service.methods() {
            let (input, output) = (call.input(), call.output());
            let streams = [call.is_client_streaming(), call.is_server_streaming()];
            promises.offer(format!("{}({}) {}, {streams:?}", call.full_name(), input.name(), output.name()));
        }
    }
    for message in pool.all_messages() {
        for field in message.fields() {
            let choice = field.containing_oneof().map(|choice| choice.name().to_owned());
            let (name, number, count, kind) =
                (field.full_name(), field.number(), field.cardinality(), field.kind());
            promises.offer(format!("{name} = {number}: {count:?} {kind:?} of {choice:?}"));
        }
    }
    for choice in pool.all_enums() {
        choice
            .values()
            .for_each(|value| promises.offer(format!("{} = {}", value.full_name(), value.number())));
    }
    promises
}

#[test]
fn a_field_or_call_may_be_added_and_not_renumbered_retyped_or_removed() {
    let read = |fields: &str, calls: &str| {
        let folder = tempfile::tempdir().unwrap();
        let contract = format!("syntax = \"proto3\"; message M {{ {fields} }} service S {{ {calls} }}");
        fs::write(folder.path().join("a.proto"), contract).unwrap();
        promises(folder.path())
    };
    let (field, call) = ("string a = 1;", "rpc Go(M) returns (M);");
    let breaks = |fields, calls| read(field, call).broken_by(&read(fields, calls)).len();
    assert_eq!(breaks("string a = 1; bool b = 2;", "rpc Go(M) returns (M); rpc Stay(M) returns (M);"), 0);
    for fields in ["string a = 2;", "bool a = 1;", "repeated string a = 1;", ""] {
        assert_eq!(breaks(fields, call), 1, "{fields}");
    }
    assert_eq!(breaks(field, "rpc Go(M) returns (stream M);"), 1);
}
