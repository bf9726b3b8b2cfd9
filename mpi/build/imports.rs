//! The source of the module `pmpi`, through which our own code reaches MPI.

use crate::header::{HANDLES, Header};

/// The functions that we call ourselves, without `PMPI_`.
const FUNCTIONS: &str = "
    Cart_shift Cartdim_get Comm_create Comm_create_keyval Comm_free Comm_get_attr Comm_get_parent Comm_group
    Comm_rank Comm_remote_group Comm_remote_size Comm_set_attr Comm_set_errhandler Comm_size Comm_test_inter
    Dist_graph_neighbors Dist_graph_neighbors_count Finalized Get_count Get_elements_x Graph_neighbors Graph_neighbors_count
    Group_free Group_incl Group_size Group_translate_ranks Initialized Irecv Probe Query_thread Recv Send
    Test Test_cancelled Topo_test Type_size_x";

/// The source, and the symbols of MPI that it names.
pub(crate) fn generate(header: &Header) -> (String, Vec<String>) {
    let (mut source, mut addresses, mut symbols) = (String::new(), String::new(), Vec::new());
    for name in FUNCTIONS.split_whitespace() {
        let signature = &header.functions[name];
        let (types, output) = (signature.parameters.join(", "), &signature.output);
        let (mut parameters, mut arguments) = (String::new(), String::new());
        for (at, kind) in signature.parameters.iter().enumerate() {
            parameters += &format!("argument{at}: {kind}, ");
            arguments += &format!("argument{at}, ");
        }
        source += &format!(
            "#[inline(always)] pub(crate) unsafe fn PMPI_{name}({parameters}) {output} {{
                transmute::<*mut c_void, unsafe extern \"C\" fn({types}) {output}>(IMPORTS[{}].get())({arguments})
            }}\n",
            symbols.len()
        );
        addresses += &format!("Import::new(c\"PMPI_{name}\", mpi_sys::PMPI_{name} as _),\n");
        symbols.push(format!("PMPI_{name}"));
    }
    for (name, kind, variable) in HANDLES {
        let mut word = format!("TS_{name} as usize");
        if header.abi == "OpenMpi" {
            word = format!("IMPORTS[{}].get().expose_provenance()", symbols.len());
            source += &format!("unsafe extern \"C\" {{ static mut {variable}: u8; }}\n");
            addresses += &format!("Import::new(c\"{variable}\", &raw mut {variable} as _),\n");
            symbols.push(variable.to_owned());
        }
        let name = name.to_lowercase();
        source +=
            &format!("#[inline(always)] pub(crate) fn {name}() -> {kind} {{ handle({word}) }}\n");
    }
    source += &format!(
        "{}
        pub(crate) const IS_OPEN_MPI: bool = {};
        #[cfg(all(target_os = \"linux\", target_pointer_width = \"64\"))]
        pub(crate) const ABI: timed_state_interpose::mpi::Abi = timed_state_interpose::mpi::Abi::{};
        pub(crate) static IMPORTS: [Import; {}] = [{addresses}];",
        header.constants,
        header.abi == "OpenMpi",
        header.abi,
        symbols.len()
    );
    (source, symbols)
}
