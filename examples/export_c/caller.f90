! Calls the exported function from Fortran, and checks it against forces derived by hand.
program caller
  use, intrinsic :: iso_c_binding, only: c_double, c_int
  implicit none
  integer, parameter :: joints = 20

  interface
    ! Lamina's arrays are row-major, so its [20, 3] is Fortran's (3, 20).
    integer(c_int) function spring(points, stiffness, energy, forces) bind(c)
      import :: c_double, c_int, joints
      real(c_double), intent(in) :: points(3, joints), stiffness
      real(c_double), intent(out) :: energy, forces(3, joints)
    end function
  end interface

  real(c_double), parameter :: stiffness = 4
  real(c_double) :: points(3, joints), forces(3, joints), energy
  real(c_double) :: link(3), pull(3), expected_forces(3, joints), expected_energy
  integer :: i

  do i = 1, joints
    points(:, i) = [cos(real(i, c_double)), sin(real(i, c_double)), 0.05_c_double * i**2]
  end do
  if (spring(points, stiffness, energy, forces) /= 0) error stop "spring failed"

  expected_energy = 0
  expected_forces = 0
  do i = 1, joints - 1
    link = points(:, i + 1) - points(:, i)
    pull = stiffness * (norm2(link) - 1) * link / norm2(link)
    expected_energy = expected_energy + stiffness * (norm2(link) - 1)**2 / 2
    expected_forces(:, i) = expected_forces(:, i) + pull
    expected_forces(:, i + 1) = expected_forces(:, i + 1) - pull
  end do
  print '(a, f0.6)', "energy ", energy
  if (.not. abs(energy - expected_energy) < 1e-12_c_double) error stop "wrong energy"
  if (.not. all(abs(forces - expected_forces) < 1e-12_c_double)) error stop "wrong forces"
end program
