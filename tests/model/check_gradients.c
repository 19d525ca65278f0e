/* check_gradients DATA.h5 "OPTIONS"...
 *
 * Built in double precision. For each line of options, compares every parameter's gradient with central differences
 * of the loss along a few random directions. Dropout stays on, as its masks are the same in each pass.
 * Prints the verdict, the loss and the options. */
#include "tests/model/fixture.h"

enum { DIRECTIONS = 2 };
static const double step = 1e-6, tolerance = 1e-5, rounding = 2e-9;

/* Stores base + size * (a random direction within one parameter) in `moved`. */
static void move(const ade_parameter *one, uint64_t key, double size, const double *base, double *moved)
{
    const ade_mat m = {moved + one->offset, one->var->value.rows, one->var->value.cols};
    for (ade_lid r = 0; r < m.rows; r++)
        for (int c = 0; c < m.cols; c++) {
            const size_t at = (size_t)(ade_row(m, r) + c - moved);
            moved[at] = base[at] + size * (2 * ade_uniform(ade_hash(key, at)) - 1);
        }
}

static bool check_direction(fixture *f, const ade_parameter *one, uint64_t key, const double *base,
                            const double *gradient)
{
    const size_t size = f->trainer.net.parameters.size;
    double *moved = memcpy(ADE_NEW(&f->arena, double, size), base, size * sizeof *base), expected = 0;
    move(one, key, step, base, moved);
    for (size_t i = 0; i < size; i++)
        expected += gradient[i] * (moved[i] - base[i]) / step;
    const double above = fixture_loss(f, moved);
    move(one, key, -step, base, moved);
    const double slope = (above - fixture_loss(f, moved)) / (2 * step);
    const bool ok = fabs(slope - expected) <= tolerance * fabs(slope) + rounding * fmax(above, 1);
    if (!ok)
        ade_note("%s: the gradient gives %.9g, and the differences %.9g", one->name, expected, slope);
    return ok;
}

static bool check(const char *path, const char *options)
{
    fixture f = {0};
    fixture_open(&f, path, options);
    const ade_parameters *p = &f.trainer.net.parameters;
    ade_net_initialise(&f.trainer.net, 1);
    double *base = fixture_download(&f, p->values, p->size * sizeof *base);
    for (const ade_parameter *one = p->first; one; one = one->next)
        move(one, 0, 0.1, base, base); /* off the zeros, where a ReLU has its kink */
    const double loss = fixture_loss(&f, base);
    const double *gradient = fixture_download(&f, p->gradients, p->size * sizeof *gradient);
    bool ok = true;
    for (const ade_parameter *one = p->first; one; one = one->next)
        for (uint64_t key = 1; key <= DIRECTIONS; key++)
            ok &= check_direction(&f, one, key, base, gradient);
    if (ade_rank(MPI_COMM_WORLD) == 0)
        printf("%s %.12g %s\n", ok ? "ok" : "WRONG", loss, options);
    fixture_close(&f);
    return ok;
}

int main(int argc, char **argv)
{
    return fixture_main(argc, argv, check);
}
