//! The states and events to which MPE gives fixed ids.
//!
//! MPE describes them only as a run finishes, so the files of a crashed run do not.

use super::record::Definition;

/// Runs of consecutive state ids: the first id, the names' prefix, and each name with its colour.
const STATES: [(i32, &str, &str); 6] = [
    (
        0,
        "MPI_",
        "Allgather:purple3 Allgatherv:purple3 Allreduce:purple Alltoall:DarkViolet \
        Alltoallv:DarkViolet Barrier:yellow Bcast:cyan Gather Gatherv Op_create Op_free \
        Reduce_scatter Reduce:MediumPurple Scan Scatter:orchid Scatterv:orchid Attr_delete \
        Attr_get Attr_put Comm_compare:white Comm_create:DarkOliveGreen1 Comm_dup:OliveDrab1 \
        Comm_free:LightSeaGreen Comm_group:white Comm_rank:white Comm_remote_group:white \
        Comm_remote_size:white Comm_size:white Comm_split:DarkOliveGreen2 Comm_test_inter:white \
        Group_compare Group_difference Group_excl Group_free Group_incl Group_intersection \
        Group_rank Group_range_excl Group_range_incl Group_size Group_translate_ranks \
        Group_union Intercomm_create:DarkOliveGreen4 Intercomm_merge:DarkOliveGreen3 \
        Keyval_create Keyval_free Abort Error_class Errhandler_create Errhandler_free \
        Errhandler_get Error_string Errhandler_set Get_processor_name Initialized Wtick Wtime \
        Address Bsend:SlateBlue Bsend_init Buffer_attach Buffer_detach Cancel Request_free \
        Recv_init Send_init Get_elements Get_count Ibsend Iprobe:LavenderBlush Irecv:PaleGreen \
        Irsend:LightSkyBlue Isend:SkyBlue Issend:LightSteelBlue Pack Pack_size Probe:lavender \
        Recv:green Rsend:DeepSkyBlue Rsend_init Send:blue Sendrecv:SeaGreen \
        Sendrecv_replace:SeaGreen1 Ssend:DeepSkyBlue Ssend_init Start Startall Test:orange \
        Testall:orange1 Testany:orange3 Test_cancelled Testsome:orange4 Type_commit \
        Type_contiguous Type_extent Type_free Type_hindexed Type_hvector Type_indexed Type_lb \
        Type_size Type_struct Type_ub Type_vector Unpack Wait:red Waitall:OrangeRed \
        Waitany:coral Waitsome:IndianRed Cart_coords:white Cart_create:DarkOliveGreen1 \
        Cart_get:white Cart_map:white Cart_shift:white Cartdim_get:white Dims_create:white \
        Graph_create:DarkOliveGreen3 Graph_get:white Graph_map:white Graph_neighbors:white \
        Graph_neighbors_count:white Graphdims_get:white Topo_test:white Recv_idle:SeaGreen1 \
        Cart_rank:white Cart_sub:DarkOliveGreen2",
    ),
    (
        128,
        "MPI_",
        "File_open:HotPink File_close:pink File_delete:orchid File_set_size:DarkOrchid \
        File_preallocate:brown File_get_size:MediumOrchid File_get_group:azure \
        File_get_amode:ivory File_set_info:brown File_get_info:brown File_set_view:turquoise \
        File_get_view:cyan File_read_at:SeaGreen File_read_at_all:LimeGreen \
        File_write_at:BlueViolet File_write_at_all:SlateBlue File_iread_at:PaleGreen \
        File_iwrite_at:AliceBlue File_read:CornflowerBlue File_read_all:DarkSeaGreen \
        File_write:LawnGreen File_write_all:DodgerBlue File_iread:ForestGreen \
        File_iwrite:aquamarine File_seek:maroon File_get_position:brown \
        File_get_byte_offset:RosyBrown File_read_shared:MediumSlateBlue \
        File_write_shared:SpringGreen4 File_iread_shared:SteelBlue \
        File_iwrite_shared:SpringGreen File_read_ordered:SteelBlue1 \
        File_write_ordered:SpringGreen1 File_seek_shared:VioletRed \
        File_get_position_shared:DarkViolet File_read_at_all_begin:SpringGreen2 \
        File_read_at_all_end:SpringGreen3 File_write_at_all_begin:SteelBlue2 \
        File_write_at_all_end:SteelBlue3 File_read_all_begin:DarkSeaGreen1 \
        File_read_all_end:DarkSeaGreen2 File_write_all_begin:LightSteelBlue1 \
        File_write_all_end:LightSteelBlue2 File_read_ordered_begin:DarkSeaGreen3 \
        File_read_ordered_end:DarkSeaGreen4 File_write_ordered_begin:LightSteelBlue3 \
        File_write_ordered_end:LightSteelBlue4 File_get_type_extent:brown Register_datarep:brown \
        File_set_atomicity:brown File_get_atomicity:brown File_sync:YellowGreen",
    ),
    (
        181,
        "MPI_",
        "Accumulate:purple Alloc_mem:purple Free_mem:purple Get:LightGreen Put:LightBlue \
        Win_complete:purple Win_create:purple Win_fence:tomato Win_free:purple \
        Win_get_group:purple Win_get_name:purple Win_lock:purple Win_post:DarkGreen \
        Win_set_name:purple Win_start:purple Win_test:DarkOrange Win_unlock:purple \
        Win_wait:maroon",
    ),
    (
        201,
        "MPI_",
        "Comm_spawn:DarkSeaGreen1 Comm_spawn_multiple:DarkSeaGreen2 Comm_get_parent:ForestGreen \
        Comm_accept:YellowGreen Comm_connect:LawnGreen Comm_disconnect:MediumSpringGreen \
        Comm_join:DarkSeaGreen3 Comm_set_name:purple Comm_get_name:purple Open_port:purple \
        Close_port:purple Lookup_name:purple Publish_name:purple Unpublish_name:purple",
    ),
    (250, "MPE_", "Isend_waited:magenta Irecv_waited:DarkOrange Imrecv_waited:DarkOrange"),
    (280, "CLOG_", "Buffer_write2disk:maroon"),
];
const EVENTS: [(i32, &str, &str); 2] =
    [(-10, "MPE_Comm_init", "red"), (-9, "MPE_Comm_finalize", "orange")];
const ALL_TO_ALL_FORMAT: &str = "send_msg_sz/p=%d, recv_msg_sz/p=%d.";

/// What MPE would have written. State `n` has the events `2n` and `2n + 1`.
pub fn definitions() -> impl Iterator<Item = Definition> {
    let states = STATES.into_iter().flat_map(|(first, prefix, entries)| {
        entries.split_whitespace().zip(first..).map(move |(entry, state)| {
            let (name, color) = entry.split_once(':').unwrap_or((entry, "white"));
            let format = if name.starts_with("Alltoall") { ALL_TO_ALL_FORMAT } else { "" }.into();
            let name = format!("{prefix}{name}").into();
            Definition {
                event: 2 * state,
                end_event: Some(2 * state + 1),
                color: color.into(),
                name,
                format,
            }
        })
    });
    let event = |(event, name, color): (i32, &str, &str)| Definition {
        event,
        end_event: None,
        color: color.into(),
        name: name.into(),
        format: "".into(),
    };
    states.chain(EVENTS.map(event))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pairs are those of the definitions in real logs.
    #[test]
    fn ids_are_those_that_finished_runs_describe() {
        for (event, name) in [
            (10, "MPI_Barrier"),
            (154, "MPI_Recv"),
            (164, "MPI_Sendrecv_replace"),
            (284, "MPI_File_write_at"),
            (560, "CLOG_Buffer_write2disk"),
        ] {
            assert_eq!(definitions().find(|d| d.event == event).unwrap().name, name);
        }
    }
}
