/* The end of each walk whose slab is one channel. */
#ifndef KILN_BATCHNORM_DEVICE_ONE_CHANNEL_H
#define KILN_BATCHNORM_DEVICE_ONE_CHANNEL_H

KILN_DEVICE uint32_t summed_elements(const kiln_batchnorm_args *args, walk at, int step) {
    return own_elements(args, at, step);
}

KILN_DEVICE own_channels find_channels(const kiln_batchnorm_args *args, walk at) {
    (void)args, (void)at;
    const own_channels only = {{0}, false};
    return only;
}

#endif
