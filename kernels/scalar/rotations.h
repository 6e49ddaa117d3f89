/* What the definition of rotvec_quaternions shares with its kernel. */
#ifndef MT_SCALAR_ROTATIONS_H
#define MT_SCALAR_ROTATIONS_H

/* Below this square of an argument, the series for rotations are exact to rounding. They take the place of formulas
 * that divide by the argument, and so keep the derivatives right at the identity and near it. */
#define SMALL_SQUARE 0.01

/* sin(angle / 2) / angle and cos(angle / 2), in powers of the angle's square. */
enum { HALF_ANGLE_TERMS = 5 };
static const double half_angle_sines[] = {1.0 / 2, -1.0 / 48, 1.0 / 3840, -1.0 / 645120, 1.0 / 185794560};
static const double half_angle_cosines[] = {1, -1.0 / 8, 1.0 / 384, -1.0 / 46080, 1.0 / 10321920};

/* A vector whose square overflows is shortened by this power of two. Half of its angle always fits. */
#define SHORTENING_OF_FLOAT32 0x1p-66
#define SHORTENING_OF_FLOAT64 0x1p-514

#endif
