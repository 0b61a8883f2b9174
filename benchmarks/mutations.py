"""Small faults for copies of ttnn 0.76.0's kernels: the op that shows it, its kind, the file, and a substitution."""

OPS = "ttnn/cpp/ttnn/operations"
FLOW = "device/kernels/dataflow"
MOVE = f"{OPS}/data_movement"
SFPU = "tt_metal/hw/ckernels/blackhole/metal/llk_api/llk_sfpu"

UNARY_IN = f"{OPS}/eltwise/unary/{FLOW}/reader_unary.cpp"
UNARY_OUT = f"{OPS}/eltwise/unary/{FLOW}/writer_unary.cpp"
BINARY = f"{OPS}/eltwise/binary_ng/device/kernels_ng/dataflow/reader_interleaved_no_bcast.cpp"
TERNARY = f"{OPS}/eltwise/ternary/{FLOW}/ternary_reader_nosubtilebcast_ttt.cpp"
UNPAD = f"{MOVE}/untilize_with_unpadding/{FLOW}/writer_unary_stick_layout_split_rows_multicore.cpp"
TILIZE = f"{MOVE}/tilize_with_val_padding/{FLOW}/reader_unary_pad_dims_split_rows_multicore.cpp"
RESHAPE = f"{MOVE}/reshape_view/device/device/dataflow/writer_reshape_tiled.cpp"
CONCAT = f"{MOVE}/concat/{FLOW}/reader_concat_interleaved_start_id.cpp"
SLICE = f"{MOVE}/slice/{FLOW}/reader_unary_unpad_dims_interleaved_start_id.cpp"
TRANSPOSE = f"{MOVE}/transpose/{FLOW}/reader_unary_transpose_wh_interleaved_start_id.cpp"
PERMUTE = f"{MOVE}/permute/{FLOW}/writer_permute_interleaved_rm_blocked_generic.cpp"
PAD = f"{MOVE}/pad/{FLOW}/reader_pad_dims_rm_interleaved_v2.cpp"
MASK = f"{MOVE}/fill_pad/{FLOW}/fill_pad_dataflow_common.hpp"
SCATTER = f"{MOVE}/scatter/{FLOW}/reader_scatter.cpp"
MATMUL_A = f"{OPS}/matmul/{FLOW}/reader_bmm_tile_layout_in0_sender_padding.cpp"
MATMUL_B = f"{OPS}/matmul/{FLOW}/reader_bmm_tile_layout_in1_sender_writer_padding.cpp"
NORM = f"{OPS}/normalization/layernorm/device/kernels/compute/layernorm.cpp"
SOFTMAX = f"{OPS}/normalization/softmax/device/kernels/attention/compute/softmax.cpp"
REDUCE = f"{OPS}/reduction/generic/{FLOW}/reader_unary_reduce_universal_start_id.cpp"
TOPK = f"{OPS}/reduction/topk/{FLOW}/topk_dataflow_common.hpp"

MUTATIONS = [
    ("exp", "loop: each core rereads its first tile", UNARY_IN, r"page_id = i\}", "page_id = start_id}"),
    ("exp", "edge: the last row of a short block", UNARY_OUT, r": remaining;", ": remaining - 1;"),
    ("exp", "stride: rows of a chunk", UNARY_IN, r"r \* bytes", "r * (bytes / 2)"),
    ("exp", "rounding: bfloat16 result cut", f"{SFPU}/ckernel_sfpu_exp.h", r"TTI_SFP_STOCH_RND\(\n[^;]*;", "TTI_SFPNOP;"),
    ("exp", "rounding: a short constant", f"{SFPU}/ckernel_sfpu_exp.h", r"0xaa3b\)", "0xa000)"),
    ("reciprocal", "rounding: float32 at low precision", f"{SFPU}/ckernel_sfpu_recip.h", r"reciprocal_fast_24b_5c_\((?=ITER|\);)", "reciprocal_fast_8b_3c_("),
    ("typecast", "rounding: no carry", f"{SFPU}/ckernel_sfpu_typecast.h", r"Prgm1 = 0x7fff;", "Prgm1 = 0;"),
    ("softplus", "edge: a polynomial past its range", f"{SFPU}/ckernel_sfpu_softplus.h", r"BOUNDARY = 5", "BOUNDARY = 7"),
    ("add", "stride: the other operand's channel", BINARY, r"start_c \* c_stride_b", "start_c * c_stride"),
    ("add", "stride: the fifth dimension", BINARY, r"start_d \* d_stride \+", "start_d * n_stride +"),
    ("add", "loop: the column is not reset", BINARY, r"  start_tw = 0;", ""),
    ("where", "stride: the third operand's channel", TERNARY, r"start_c \* c_stride_c", "start_c * c_stride"),
    ("untilize_with_unpadding", "stride: unpadded rows", UNPAD, r"\+= padded_X_size", "+= unpadded_X_size"),
    ("untilize_with_unpadding", "edge: the last partial block", UNPAD, r"\(stick_id, n_mixed\)", "(stick_id, n_mixed - (n_mixed > 1))"),
    ("untilize_with_unpadding", "edge: padding rows are written", UNPAD, r"k < num_rows;", "k < num_rows + padding_rows;"),
    ("to_layout", "stride: the padding columns", TILIZE, r"_in_row \+ size_of_padding_columns;", "_in_row;"),
    ("to_layout", "edge: the fill starts early", TILIZE, r"\+ 0x3\) & ", "+ 0x0) & "),
    ("reshape", "edge: segments of one element", RESHAPE, r"num_elements == 0", "num_elements <= 1"),
    ("reshape", "stride: elements of two bytes", RESHAPE, r"output_page_offset \* element_sz_bytes", "output_page_offset * 2"),
    ("concat", "loop: the start inside a block", CONCAT, r"id = start_tensor_id;", "id = 0;"),
    ("concat", "loop: the first tensor", CONCAT, r"tensor = start_tensor;", "tensor = 0;"),
    ("slice", "stride: skipped tiles", SLICE, r"\+= num_padded_tiles\[j\]", "+= 0"),
    ("transpose", "stride: down a column", TRANSPOSE, r"i_tile \+= Wt;", "i_tile += Ht;"),
    ("transpose", "loop: the first row", TRANSPOSE, r"ht = start_ht;", "ht = 0;"),
    ("permute", "edge: the last block", PERMUTE, r"w_block_size, W\)", "w_block_size, W - (W % 32 != 0))"),
    ("permute", "stride: the offset in bytes", PERMUTE, r"x_start \* element_size", "x_start * 2"),
    ("pad", "mask: front rows", PAD, r"curr_h >= front_pad_h and ", ""),
    ("pad", "edge: the last word of the fill", PAD, r"i < num_words", "i + 1 < num_words"),
    ("sum", "mask: one column too many", MASK, r"gcol >= W_thresh \|\|", "gcol > W_thresh ||"),
    ("max", "mask: one row too many", MASK, r"grow >= H_thresh\) \?", "grow > H_thresh) ?"),
    ("sum", "mask: the scaler is dropped", REDUCE, r"\(scaler_f\)", "(1.0f)"),
    ("scatter", "loop: the last element is not copied", SCATTER, r"chunk < input_chunk_size;", "chunk + 1 < input_chunk_size;"),
    ("matmul", "mask: the padding of the inner dimension", MATMUL_A, r"in0_last_ktile_w > 0", "false"),
    ("matmul", "stride: the batch of the second operand", MATMUL_B, r"in1_batch_tile_id \+= KtNt", "in1_batch_tile_id += 0"),
    ("rms_norm", "mask: epsilon is subtracted", NORM, r"add_tiles(_init)?\(dfb_ex2_id", r"sub_tiles\1(dfb_ex2_id"),
    ("softmax", "mask: padding takes part", SOFTMAX, r"if \(mask_padded_data\)", "if (mask_padded_data && Wt > 1)"),
    ("topk", "stride: indices of later tiles", TOPK, r"wt << 5", "wt << 4"),
]  # fmt: skip
