// What each file of this folder adds to the table. LAMINA_SET names the instruction set.
#pragma once

#include "cpu/loop_table.h"

namespace lamina::detail::cpu::LAMINA_SET {

void install_formulas(LoopTable& table);
void install_copies(LoopTable& table);
void install_reductions(LoopTable& table);
void install_small_products(LoopTable& table);
void install_vector_products(LoopTable& table);
void install_blocked_products(LoopTable& table);
void install_factorizations(LoopTable& table);

}  // namespace lamina::detail::cpu::LAMINA_SET
