/* Calls the exported function from C, and checks it on a straight chain. */
#include <math.h>
#include <stdio.h>

#include "spring.h"

enum { joints = 20 };

int main(void) {
  const double stiffness = 4, link[3] = {1, 2, 2}; /* of length 3, so stretched by 2 */
  double points[joints][3], forces[joints][3], energy, error;
  for (int i = 0; i < joints; ++i)
    for (int k = 0; k < 3; ++k) points[i][k] = i * link[k];
  if (spring(points[0], &stiffness, &energy, forces[0]) != 0) return 1;

  /* Only the ends feel a net force. */
  error = fabs(energy - 2 * stiffness * (joints - 1));
  for (int i = 0; i < joints; ++i)
    for (int k = 0; k < 3; ++k)
      error += fabs(forces[i][k] - ((i == 0) - (i == joints - 1)) * 2 * stiffness * link[k] / 3);
  printf("energy %g, error %g\n", energy, error);
  return error < 1e-12 ? 0 : 1;
}
