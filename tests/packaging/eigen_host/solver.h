#pragma once

// Runs the shared library's checks, and prints their results.
bool solver_is_right();
