/* The product of two panels of doubles, which is where a convolution's reference spends its time.
 */
#ifndef KILN_REFERENCE_PANELS_H
#define KILN_REFERENCE_PANELS_H

/* A left panel's width is a multiple of the first, and a right panel's of the second. */
enum { PANEL_LEFT_STEP = 4, PANEL_RIGHT_STEP = 12 };

/* `depth` rows of `width` values. */
typedef struct panel {
    double *values;
    int depth, width;
} panel;

/* Adds left[p][i] * right[p][j], over all rows p, to sums[i * right.width + j]. */
void kiln_reference_multiply_panels(panel left, panel right, double *sums);

/* Adds the squares of column j to squares[j]. */
void kiln_reference_add_squares(panel source, double *squares);

#endif
