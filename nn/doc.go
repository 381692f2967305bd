// Package nn is cuDNN and cuBLAS behind plain layers. It works out shapes, descriptors, algorithms and workspaces.
//
// A [Network] is a chain of layers that trains in single precision. A [Convolution] is that one operation by
// itself, also in half precision, for those who keep the tensors themselves. Both run on a [gpu.Device], and what
// that package says of queues, goroutines and closing holds for them too. They need cuDNN 7, 8 or 9 at run time.
//
// # The backward pass
//
// Call the input of a layer x, its output y, and the loss L. Going backward, a layer is given dy, the gradient of L
// with respect to y, which has y's shape. It gives dx, which has x's shape and is the dy of the layer before it.
// A layer with weights w and a bias b also gives dw and db, in their shapes. Each is overwritten, and never added to.
//
//	Layer         Takes     Gives
//	Conv          w, dy     dx: each dy, spread back over its window in the pattern of the filter
//	              x, dy     dw: the sum, over all examples and places, of dy times the window that it came from
//	              dy        db: the sum of dy for each filter
//	Dense         w, dy     dx = dy w
//	              x, dy     dw = transpose(dy) x
//	              dy        db: the sum of dy for each output
//	MaxPool       x, y, dy  dx: dy where x was its window's largest, and 0 elsewhere
//	AveragePool   dy        dx: an even share of dy for each place in its window
//	Activation    x, y, dy  dx: dy times the slope at x
//
// So a layer needs the x and y of the forward pass, which a Network keeps. The first dy comes from the loss:
// for [Network.CrossEntropy] it is softmax(y), less 1 at the right class, over the size of the batch.
package nn
